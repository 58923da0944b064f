#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/model.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/image/windows.h"
#include "transpiler/onnx/operators/quantization/quantized.h"
#include "transpiler/onnx/operators/table.h"

namespace webkiln {
namespace {

Granularity granularity_of(const Call& call) { return {call.integer("axis", 1), call.integer("block_size", 0)}; }

Results lower_quantize(Builder& b, const Call& call) {
  const DType precision =
      type_attribute(call, "precision", is_float(call.input_type(1)) ? call.input_type(1) : DType::Float32);
  if (!is_float(precision)) refuse("the precision must be a float, not {}", name_of(precision));
  return quantize(b, call, call.input(0), 1, type_attribute(call, "output_dtype", DType::UInt8), granularity_of(call),
                  precision);
}

Results lower_dequantize(Builder& b, const Call& call) {
  const DType type = type_attribute(call, "output_dtype", call.input_type(1));
  return Operand(convert(b, dequantize(b, quantized_input(call, 0), granularity_of(call)), compute_type(type)), type);
}

Results lower_dynamic_quantize(Builder& b, const Call& call) {
  const Quantized result = quantize_dynamically(b, convert(b, call.input(0), DType::Float32));
  return {result.codes, result.scale.value(), result.zero_point.value()};
}

/// A sum of `depth` products of whole Float32 numbers in [-255, 255], as an exact Int32.
Operand integer_product(Builder& b, Value left, Value right, const Dim& depth,
                        const std::function<Value(Value, Value)>& multiply) {
  constexpr std::int64_t kLargestExact = 1 << 24;
  constexpr std::int64_t kLargestCode = 255;
  constexpr int kNibble = 16;
  const Value rounded = multiply(left, right);
  const auto exact = [&] {
    if (provably_at_most(depth, kLargestExact / (kLargestCode * kLargestCode)))
      return convert(b, rounded, DType::Int32);
    if (!provably_at_most(depth, kLargestExact / (kLargestCode * kNibble))) {
      const Value integers = convert(b, left, DType::Int32);
      return multiply(integers, convert(b, right, DType::Int32));
    }
    // The sums for each half of the left codes stay small enough for the Float32 kernels.
    const Value high = elementwise(b, left, [](const Expr& x) { return floor(x * (1.0 / kNibble)); });
    const Value low = elementwise(b, left, high, [](const Expr& x, const Expr& top) { return x - top * kNibble; });
    const Value high_sums = multiply(high, right);
    return elementwise(b, high_sums, multiply(low, right), [](const Expr& top, const Expr& rest) {
      return cast(DType::Int32, top) * kNibble + cast(DType::Int32, rest);
    });
  };
  Operand result(exact(), DType::Int32);
  result.as_float = rounded;
  return result;
}

Results lower_matmul_integer(Builder& b, const Call& call) {
  const Value left = centered_matrix(b, {ranked_input(b, call, 0, 1, kMaxRank), {}, call.optional_input(2)}, true);
  const Value right = centered_matrix(b, {call.input(1), {}, call.optional_input(3)}, false);
  return integer_product(b, left, right, b.shape(left).back(), [&](Value x, Value y) { return matmul(b, x, y); });
}

Results lower_conv_integer(Builder& b, const Call& call) {
  const Value image = dequantize(b, {call.input(0), {}, call.optional_input(2)});
  const Value filter = dequantize(b, {ranked_input(b, call, 1, 3, kMaxRank), {}, call.optional_input(3)}, {.axis = 0});
  return integer_product(b, image, filter, element_count(part(b.shape(filter), 1)),
                         [&](Value x, Value y) { return convolve(b, call, x, y); });
}

Results lower_qlinear_matmul(Builder& b, const Call& call) {
  return quantize(b, call, scaled_product(b, quantized_input(call, 0), quantized_input(call, 3)), 6,
                  call.input_type(0));
}

Results lower_qlinear_conv(Builder& b, const Call& call) {
  const Value image = dequantize(b, {call.input(0), {}, call.optional_input(2)});
  const Value filter = dequantize(b, {call.input(3), {}, call.optional_input(5)}, {.axis = 0});
  Value sums = convolve(b, call, image, filter);
  if (call.has_input(8)) sums = add_channel_bias(b, sums, convert(b, call.input(8), DType::Float32));
  const Value scale = elementwise(b, Op::Mul, call.input(1), call.input(4));
  return quantize(b, call, dequantize(b, {sums, scale}), 6, call.input_type(0));
}

Value plus_input(Builder& b, const Call& call, Value source, std::size_t position) {
  return call.has_input(position) ? elementwise(b, Op::Add, source, call.input(position)) : source;
}

Results lower_matmul_integer_to_float(Builder& b, const Call& call) {
  const Value product = scaled_product(b, {call.input(0), call.input(2), call.optional_input(4)},
                                       {call.input(1), call.input(3), call.optional_input(5)});
  return plus_input(b, call, product, 6);
}

Results lower_dynamic_quantize_matmul(Builder& b, const Call& call) {
  return plus_input(b, call, scaled_product(b, quantize_dynamically(b, call.input(0)), quantized_input(call, 1)), 4);
}

Results lower_qgemm(Builder& b, const Call& call) {
  const auto side = [&](std::size_t position, std::string_view transposed) {
    Quantized matrix = quantized_input(call, position);
    if (call.flag(transposed)) matrix.codes = transpose_matrices(b, ranked_input(b, call, position, 2, kMaxRank));
    return matrix;
  };
  const Quantized left = side(0, "transA");
  const Value product = elementwise(b, scaled_product(b, left, side(3, "transB"), call.optional_input(6)),
                                    [&](const Expr& x) { return x * call.real("alpha", 1.0); });
  return call.has_input(7) ? quantize(b, call, product, 7, call.input_type(0)) : Operand(product);
}

/// The standard operator that a QLinear one is named after, on the dequantised inputs at `positions`.
Value in_floats(Builder& b, const Call& call, const std::vector<std::size_t>& positions,
                std::vector<Operand> inputs = {}) {
  const bool channels_last = call.flag("channels_last");
  const int last = b.rank(call.input(positions.at(0))) - 1;
  for (const std::size_t position : positions) {
    if (channels_last) ranked_input(b, call, position, std::max(last + 1, 2));
    const Value real = dequantize(b, quantized_input(call, position));
    inputs.emplace_back(channels_last ? move_axis(b, real, last, 1) : real);
  }
  Call plain{.name = call.name,
             .type = call.type.substr(std::string_view("QLinear").size()),
             .version = call.integer("opset", kNewestOpset),
             .inputs = std::move(inputs),
             .attributes = call.all_attributes()};
  plain.attributes.erase("channels_last");
  plain.attributes.erase("opset");
  // Unlike Softmax's own, this default is the same at every opset.
  if (plain.type == "Softmax") plain.attributes.emplace("axis", std::int64_t{-1});
  const Value result = onnx_operators().lower(b, std::move(plain)).front().value;
  return channels_last ? move_axis(b, result, 1, last) : result;
}

Results lower_qlinear_unary(Builder& b, const Call& call) {
  return quantize(b, call, in_floats(b, call, {0}), 3, call.input_type(0));
}

Results lower_qlinear_binary(Builder& b, const Call& call) {
  return quantize(b, call, in_floats(b, call, {0, 3}), 6, call.input_type(0));
}

Results lower_qlinear_where(Builder& b, const Call& call) {
  return quantize(b, call, in_floats(b, call, {1, 4}, {call.operand(0)}), 7, call.input_type(1));
}

Results lower_qlinear_concat(Builder& b, const Call& call) {
  std::vector<std::size_t> positions{2};
  while (positions.back() + 3 < call.inputs.size()) positions.push_back(positions.back() + 3);
  return quantize(b, call, in_floats(b, call, positions), 0, call.input_type(2));
}

}  // namespace

Operators quantization_operators() {
  return {
      {"ConvInteger", lower_conv_integer},
      {"DequantizeLinear", lower_dequantize},
      {"DynamicQuantizeLinear", lower_dynamic_quantize},
      {"MatMulInteger", lower_matmul_integer},
      {"QLinearConv", lower_qlinear_conv},
      {"QLinearMatMul", lower_qlinear_matmul},
      {"QuantizeLinear", lower_quantize},
      {"DequantizeLinear", lower_dequantize, kMicrosoftDomain},
      {"DynamicQuantizeMatMul", lower_dynamic_quantize_matmul, kMicrosoftDomain},
      {"MatMulIntegerToFloat", lower_matmul_integer_to_float, kMicrosoftDomain},
      {"QGemm", lower_qgemm, kMicrosoftDomain},
      {"QLinearAdd", lower_qlinear_binary, kMicrosoftDomain},
      {"QLinearAveragePool", lower_qlinear_unary, kMicrosoftDomain},
      {"QLinearConcat", lower_qlinear_concat, kMicrosoftDomain},
      {"QLinearGlobalAveragePool", lower_qlinear_unary, kMicrosoftDomain},
      {"QLinearLeakyRelu", lower_qlinear_unary, kMicrosoftDomain},
      {"QLinearMul", lower_qlinear_binary, kMicrosoftDomain},
      {"QLinearSigmoid", lower_qlinear_unary, kMicrosoftDomain},
      {"QLinearSoftmax", lower_qlinear_unary, kMicrosoftDomain},
      {"QLinearWhere", lower_qlinear_where, kMicrosoftDomain},
      {"QuantizeLinear", lower_quantize, kMicrosoftDomain},
  };
}

}  // namespace webkiln
