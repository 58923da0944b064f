#pragma once

#include "transpiler/import/operator_set.h"

// A complex tensor is a sequence of two: its real and its imaginary part.

namespace webkiln::tflite {

/// A lowering that only moves elements, made to take complex tensors too.
Lowering on_both_parts(Lowering lowering);

}  // namespace webkiln::tflite
