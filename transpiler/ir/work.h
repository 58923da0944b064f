#pragma once

#include "transpiler/ir/expr.h"
#include "transpiler/ir/shape.h"

namespace webkiln {

/// The id of the last axis whose extent is not 1, or -1. A Map's rows run along it.
int row_axis(const Shape& shape);

/// True if `body` has a reduction that is the same along a whole row, as a norm's and a softmax's are. Kernels
/// compute such a reduction once a row.
bool has_row_reduction(const Expr& body, const Shape& shape);

/// Roughly the machine operations that a Map takes in all, given that kernels hoist what a loop does not change.
Dim work_of(const Expr& body, const Shape& shape);

}  // namespace webkiln
