#include "transpiler/import/operations/quantization.h"

#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

/// The scale or the zero point for the element at `index` of a tensor of this shape.
Expr parameter_at(Builder& b, Value parameter, const Granularity& granularity, const Index& index, const Shape& shape) {
  const Expr element = [&] {
    if (element_count(b.shape(parameter)) == 1) return b.load(parameter, Index(b.rank(parameter)));
    const int axis = normalize_axis(granularity.axis, static_cast<int>(shape.size()));
    if (granularity.block <= 0) return load_broadcast(b, parameter, {index[axis]}, {shape[axis]});
    return load_broadcast(b, parameter, replaced(index, axis, floor_div(index[axis], granularity.block)),
                          replaced(shape, axis, ceil_div(shape[axis], granularity.block)));
  }();
  return cast(DType::Float32, element);
}

/// The extreme of zero and all elements, found row by row so that the work spreads over threads.
Expr extreme_with_zero(Builder& b, Op extreme, Value source) {
  if (b.rank(source) > 1) source = reduce_axes(b, extreme, source, {b.rank(source) - 1}, false);
  return binary(extreme, b.load(reduce_axes(b, extreme, source, axes_from(0, b.rank(source)), false), Index{}), 0.0);
}

/// A scale or a zero point in Float32, shaped to broadcast against its matrix and against the product.
Value matrix_parameter(Builder& b, Value parameter, bool is_left) {
  const Dim count = element_count(b.shape(parameter));
  if (count == 1) parameter = reshape(b, parameter, {});
  if (is_left && b.rank(parameter) == 1) parameter = reshape(b, parameter, {count, 1});
  return convert(b, parameter, DType::Float32);
}

}  // namespace

Value quantize(Builder& b, Value source, Value scale, std::optional<Value> zero_point, DType type,
               const Granularity& granularity, DType precision) {
  const int bits = bit_width(type);
  if (!is_integer(type) || bits > 16) refuse("cannot quantise to {}; use integers of 4 to 16 bits", name_of(type));
  const double low = is_unsigned(type) ? 0 : -std::ldexp(1, bits - 1);
  const double high = low + std::ldexp(1, bits) - 1;
  const Shape& shape = b.shape(source);
  return b.map(shape, [&](const Index& index) {
    const Expr quotient = cast_to_model_type(precision, b.load(source, index)) /
                          cast_to_model_type(precision, parameter_at(b, scale, granularity, index, shape));
    Expr code = cast(DType::Float32, round(cast_to_model_type(precision, quotient)));
    if (zero_point) code = code + parameter_at(b, *zero_point, granularity, index, shape);
    return cast(compute_type(type), clamp(code, low, high));
  });
}

Value dequantize(Builder& b, const Quantized& source, const Granularity& granularity) {
  const Shape& shape = b.shape(source.codes);
  return b.map(shape, [&](const Index& index) {
    Expr x = cast(DType::Float32, b.load(source.codes, index));
    if (source.zero_point) x = x - parameter_at(b, *source.zero_point, granularity, index, shape);
    return source.scale ? x * parameter_at(b, *source.scale, granularity, index, shape) : x;
  });
}

Quantized quantize_dynamically(Builder& b, Value source) {
  constexpr double kSteps = 255;
  require_type(b, source, Elements::Floats, "what is quantised");
  const Expr low = extreme_with_zero(b, Op::Min, source);
  const Expr high = extreme_with_zero(b, Op::Max, source);
  const Value scale = filled(b, {}, select(equal(low, high), 1.0, (high - low) / kSteps));
  const Value zero_point = filled(b, {}, cast(DType::UInt8, round(clamp(-low / b.load(scale, Index{}), 0.0, kSteps))));
  return {quantize(b, source, scale, zero_point, DType::UInt8, {}, DType::Float32), scale, zero_point};
}

Value centered_matrix(Builder& b, const Quantized& matrix, bool is_left) {
  const Value codes = convert(b, matrix.codes, DType::Float32);
  return matrix.zero_point ? elementwise(b, Op::Sub, codes, matrix_parameter(b, *matrix.zero_point, is_left)) : codes;
}

Value scaled_product(Builder& b, const Quantized& left, const Quantized& right, std::optional<Value> bias) {
  const Value lefts = centered_matrix(b, left, true);
  Value sums = matmul(b, lefts, centered_matrix(b, right, false));
  if (bias) sums = elementwise(b, Op::Add, sums, convert(b, *bias, DType::Float32));
  return elementwise(
      b, {sums, matrix_parameter(b, left.scale.value(), true), matrix_parameter(b, right.scale.value(), false)},
      [](const std::vector<Expr>& x) { return x[0] * (x[1] * x[2]); });
}

}  // namespace webkiln
