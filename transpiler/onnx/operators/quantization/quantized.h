#pragma once

#include "transpiler/import/call.h"
#include "transpiler/import/operations/quantization.h"

// ONNX gives a quantised tensor's scale and zero point as inputs next to each other.

namespace webkiln {

/// The input at `position`, with its scale and its zero point in the next two.
Quantized quantized_input(const Call& call, std::size_t position);

/// Quantises by the scale at input `position` and the zero point after it, whose type the codes take if there is one.
/// The division by the scale is done in the type `precision`.
Operand quantize(Builder& b, const Call& call, Value source, std::size_t position, DType type,
                 const Granularity& granularity = {}, DType precision = DType::Float32);

}  // namespace webkiln
