#pragma once

#include "cli/commands.h"
#include "cli/compare.h"
#include "transpiler/ir/graph.h"

namespace webkiln {

/// The bounds that the user chose. Without --atol, the absolute one follows the size of the `expected` values, and the
/// rounding of a model whose floats have `float_bits`.
Tolerance tolerance_for(const Tensor& expected, const ToleranceArguments& chosen, int float_bits);

}  // namespace webkiln
