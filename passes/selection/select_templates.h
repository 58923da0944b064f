#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Turns each MatMul and Conv into a Gemm or a Depthwise that reads its operands through the views, zero padding and
/// weight decoding in front of them.
void select_templates(Graph& graph);

}  // namespace webkiln
