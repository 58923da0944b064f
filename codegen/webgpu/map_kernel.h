#pragma once

#include "codegen/kernel.h"

namespace webkiln {

/// One shader, unless the Map has a reduction so long, and so few results of it, that workgroups must share it.
std::vector<Launch> map_launches(Graph& graph, const Node& node);

bool map_stores_quads(const Graph& graph, const Node& node);

}  // namespace webkiln
