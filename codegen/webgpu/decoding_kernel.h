#pragma once

#include <map>

#include "codegen/target.h"

// Attention for the few queries of a decoder's step, whose threads share out the keys.

namespace webkiln {

/// The Maps, such as rotations, that only make the queries of a decoder's attention, by their outputs. For few queries
/// its shader computes them as it reads, which saves a dispatch.
std::map<Value, Node> find_query_maps(const Target& target, const Graph& graph);

/// All the launches of an Attention that has a shader, of which each run uses those that suit its sizes. They include
/// those of its `query_map`, if it has one.
std::vector<Launch> attention_launches(const Target& target, Graph& graph, const Node& node, const Node* query_map);

}  // namespace webkiln
