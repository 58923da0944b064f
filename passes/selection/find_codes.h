#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Marks each Gemm whose left operand is 8-bit codes less a zero point, so that a backend may multiply in integers.
/// Where the codes were also scaled, the scale moves to the Gemm's epilogue.
void find_codes(Graph& graph);

}  // namespace webkiln
