#pragma once

#include "cli/commands.h"
#include "cli/compare.h"
#include "transpiler/ir/graph.h"

namespace webkiln {

/// The significant bits of the model's narrowest float: 11 if a port or a weight is float16, 8 for bfloat16, else 24.
int float_bits_of(const Graph& model);

/// The bounds that the user chose. Without --atol, the absolute one follows the size of the `expected` values, and the
/// rounding of a model whose floats have `float_bits`.
Tolerance tolerance_for(const Tensor& expected, const ToleranceArguments& chosen, int float_bits);

}  // namespace webkiln
