#pragma once

#include <map>
#include <optional>

#include "codegen/target.h"

namespace webkiln {

/// The Maps, such as rotations, that the shader of a decoder's step computes as it reads, which saves their dispatches.
struct DecodingInputs {
  /// The one that only makes the queries.
  std::optional<Node> queries;
  /// The one that makes the keys which this run adds to the cache, a row for each query. The shader stores them too.
  std::optional<Node> new_keys;
};

struct DecodingFusions {
  /// By the Attention's output.
  std::map<Value, DecodingInputs> of_attentions;
  /// By the outputs of those Maps: 1 in the runs where they need no launch of their own.
  std::map<Value, Dim> queries;
  std::map<Value, Dim> new_keys;
};

DecodingFusions find_decoding_fusions(const Target& target, const Graph& graph);

}  // namespace webkiln
