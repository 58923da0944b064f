#pragma once

#include "codegen/target.h"

// A decoder has one query for each head and many keys. To give all threads work, its keys are cut into parts. One
// launch takes the softmax of each part by itself, and a second joins the parts.

namespace webkiln {

/// 1 in the runs that have at most `most_queries`, and otherwise 0. It is always 0 for an attention that is no
/// decoder's, which is then spared the code.
Dim is_decoding(const Graph& graph, const Attention& attention, std::int64_t most_queries);

/// Adds `launch` with no work in the runs where `condition` is 0, unless that is all of them.
void add_when(const Dim& condition, Launch launch, std::vector<Launch>& launches);

/// A new Float32 value [batches, queries, parts, width]. A row has a part's weighted sum of values, padded to a
/// multiple of four, and then four numbers: its largest score, which is finite, the total of its weights, and two
/// spare.
Value new_parts(Graph& graph, const Attention& attention, std::int64_t most_queries, const Dim& parts);

/// Adds the launches that make the output of `node` from its `parts`, in the runs where `condition` is 1.
void add_join(const Target& target, Graph& graph, const Node& node, Value parts, const Dim& condition,
              std::vector<Launch>& launches);

}  // namespace webkiln
