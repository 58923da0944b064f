#pragma once

#include <cstdint>
#include <optional>

#include "transpiler/builder/builder.h"

// Affine quantisation. A code is the small integer that is stored, and stands for (code - zero point) * scale.

namespace webkiln {

/// How scales and zero points spread over a tensor: one for all, a vector along `axis`, or with `block` one for that
/// many neighbours along it.
struct Granularity {
  std::int64_t axis = 1;
  std::int64_t block = 0;
};

struct Quantized {
  Value codes;
  std::optional<Value> scale;
  std::optional<Value> zero_point;
};

/// Float32. Without a scale, the whole numbers code - zero point.
Value dequantize(Builder& b, const Quantized& source, const Granularity& granularity = {});

/// Rounds to codes of this type. The division by the scale is done in the type `precision`.
Value quantize(Builder& b, Value source, Value scale, std::optional<Value> zero_point, DType type,
               const Granularity& granularity = {}, DType precision = DType::Float32);

/// UInt8 codes that span the values of `source` and zero.
Quantized quantize_dynamically(Builder& b, Value source);

/// One side of a matrix product less its zero points, in Float32. A vector of them goes with the rows of the left
/// side and the columns of the right.
Value centered_matrix(Builder& b, const Quantized& matrix, bool is_left);
/// The matrix product of what the codes stand for, plus a bias in the scale of the product.
Value scaled_product(Builder& b, const Quantized& left, const Quantized& right, std::optional<Value> bias = {});

}  // namespace webkiln
