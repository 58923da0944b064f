#pragma once

#include "transpiler/builder/builder.h"

namespace webkiln {

/// NumPy's matmul, in any type: leading axes broadcast, and a vector is a row on the left or a column on the right.
Value matmul(Builder& b, Value left, Value right, const MatMul& settings = {});
/// `source` with its last two axes swapped.
Value transpose_matrices(Builder& b, Value source);

}  // namespace webkiln
