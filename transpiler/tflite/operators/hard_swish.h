#pragma once

#include "transpiler/ir/expr.h"

namespace webkiln::tflite {

/// From the steps of an 8-bit input to those of the output, in the 16-bit fixed point in which LiteRT computes it. That
/// is off by a step from the true function for a few inputs in a hundred, and a network's later layers follow it.
Expr hard_swish_of_steps(const Expr& steps, float input_scale, float output_scale);

}  // namespace webkiln::tflite
