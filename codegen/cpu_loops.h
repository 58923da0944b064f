#pragma once

#include <array>
#include <functional>

#include "codegen/cpu_kernel.h"

// The loop nests that the JavaScript and C++ kernels share.

namespace webkiln {

/// Stores `element(position)` in `to`, at `offset(position)`, for the positions in [begin, end) of `extent`: whole
/// vectors, then the rest. Positions are consecutive in memory, and `begin` is a multiple of the widest lanes.
void store_run(code::FunctionBuilder& f, const code::Formula& to, const Expr& begin, const Expr& end, const Dim& extent,
               const std::function<Expr(const Dim&)>& element, const std::function<Dim(const Dim&)>& offset);

/// Makes the kernel's entry compute a Map, and returns how many units it has.
Dim build_map(CpuKernel& kernel, const Node& node, const Destination& to);

/// The same for two Maps of one shape. Each unit is a row of the first, and then that row of the second.
Dim build_map_pair(CpuKernel& kernel, const std::array<Node, 2>& maps, const std::array<Destination, 2>& to);

}  // namespace webkiln
