#pragma once

#include <functional>
#include <string_view>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Throws unless the rule holds.
using Demand = std::function<void(bool holds, std::string_view rule)>;

/// The part of `verify` that checks what kernels and `decompose` assume of a Gemm, a Depthwise or an Attention.
void check_template(const Graph& graph, const Node& node, const Demand& demand);

}  // namespace webkiln
