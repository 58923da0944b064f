#pragma once

#include "transpiler/tflite/coding.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {

/// The row's lowering, with what every operator shares: quantised tensors, a fused activation, and the outputs' types.
Lowering with_quantization(const Row& row);

/// Whether the first input and the output are quantised with one scale each, and any second input is quantised too.
bool is_in_steps(const Call& call);

/// Whether a row that takes SameSteps has been given steps, and if so their coding.
std::optional<Coding> shared_coding(const Call& call);

/// One of TFLite's activations, by its number.
Expr activate(std::int64_t activation, const Expr& x);

}  // namespace webkiln::tflite
