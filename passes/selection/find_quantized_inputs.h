#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Finds the Gemms whose left operand holds 8-bit integers less a zero point, so that a backend may multiply in
/// integers. Where those were also scaled, the scale moves to the Gemm's epilogue.
void find_quantized_inputs(Graph& graph);

}  // namespace webkiln
