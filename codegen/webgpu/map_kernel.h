#pragma once

#include "codegen/target.h"

namespace webkiln {

/// One shader, unless the Map has a reduction so long, and so few results of it, that workgroups must share it.
std::vector<Launch> map_launches(Graph& graph, const Node& node);
/// Nothing if the Map takes several launches, or if its stores do not suit `to`.
std::optional<Launch> map_launch_into(const Graph& graph, const Node& node, const Destination& to);
/// Nor if the two need too many bindings, or the first has reductions that the second does not share.
std::optional<Launch> map_launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                           const std::array<Destination, 2>& to);

bool map_stores_quads(const Graph& graph, const Node& node);

}  // namespace webkiln
