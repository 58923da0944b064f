#pragma once

#include "codegen/target.h"

namespace webkiln {

/// One shader, unless the Map has a reduction so long, and so few results of it, that workgroups must share it.
std::vector<Launch> map_launches(Graph& graph, const Node& node);
/// Nothing if the Map takes several launches, or stores quads and `to` starts inside one.
std::optional<Launch> map_launch_into(const Graph& graph, const Node& node, const Destination& to);

bool map_stores_quads(const Graph& graph, const Node& node);

}  // namespace webkiln
