#include <algorithm>
#include <array>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/quantization/quantized.h"

// Weights whose codes are packed into bytes, with a scale for each block of them.

namespace webkiln {
namespace {

int code_bits(const Call& call) {
  const std::int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("codes of {} bits are not supported; use 2, 4 or 8", bits);
  return static_cast<int>(bits);
}

std::int64_t size_attribute(const Call& call, std::string_view attribute, std::optional<std::int64_t> fallback = {}) {
  const std::int64_t size = call.integer(attribute, fallback);
  if (size < 1 || size > kMaxElements) refuse("{} is {}, but must be from 1 to {}", attribute, size, kMaxElements);
  return size;
}

/// The codes in `bytes`, low bits first, as a value of this shape. Each row starts at a new byte.
Value unpack(Builder& b, Value bytes, int bits, const Shape& shape) {
  if (b.type(bytes) != DType::UInt8) refuse("packed codes must be uint8, not {}", name_of(b.type(bytes)));
  const int per_byte = 8 / bits;
  const int last = static_cast<int>(shape.size()) - 1;
  const Shape packed_shape = replaced(shape, last, ceil_div(shape.back(), per_byte));
  unify(b, element_count(b.shape(bytes)), element_count(packed_shape), "the bytes given and the bytes needed");
  const auto padded = static_shape(replaced(shape, last, packed_shape.back() * per_byte));
  if (const auto& data = b.graph()[b.before_reshape(bytes)].constant; data && padded && bits >= 4) {
    const Tensor codes = reinterpreted(*data, bits == 4 ? DType::UInt4 : DType::UInt8, *padded);
    return slice(b, b.constant(codes), last, 0, shape.back());
  }
  const Value rows = reshape(b, bytes, packed_shape);
  return b.map(shape, [&](const Index& index) {
    const Expr byte = b.load(rows, replaced(index, last, floor_div(index.back(), per_byte)));
    return (byte >> (mod(index.back(), per_byte) * bits)) & ((1 << bits) - 1);
  });
}

/// The zero points at input 3, shaped like the scales. Left out, they are the middle of the codes' range.
Value zero_points(Builder& b, const Call& call, const Shape& shape) {
  const int bits = code_bits(call);
  if (!call.has_input(3)) return filled(b, {}, number(DType::UInt8, 1 << (bits - 1)));
  return is_float(b.type(call.input(3))) ? reshape(b, call.input(3), shape) : unpack(b, call.input(3), bits, shape);
}

Results lower_matmul_n_bits(Builder& b, const Call& call) {
  if (call.has_input(4)) refuse("g_idx is not supported; quantise the model without reordering its groups");
  if (call.flag("weight_prepacked")) refuse("weights that are prepacked for CUDA are not supported");
  const std::int64_t block = size_attribute(call, "block_size");
  const Dim depth = size_attribute(call, "K");
  const Shape blocks{size_attribute(call, "N"), ceil_div(depth, block)};
  const Value codes = unpack(b, call.input(1), code_bits(call), {blocks[0], blocks[1] * block});
  const Quantized weights{slice(b, codes, 1, 0, depth), reshape(b, call.input(2), blocks),
                          zero_points(b, call, blocks)};
  // The lower levels allow floats of 32 or 16 bits.
  constexpr std::int64_t kInt8Level = 4;
  const Value product =
      matmul(b, call.input(0), transpose_matrices(b, dequantize(b, weights, {.axis = 1, .block = block})),
             {.may_round_input = call.integer("accuracy_level", 0) == kInt8Level});
  return call.has_input(5) ? elementwise(b, Op::Add, product, call.input(5)) : product;
}

/// What each of bitsandbytes' 4-bit codes stands for, in units of its block's largest magnitude.
Value bnb4_levels(Builder& b, std::int64_t quant_type) {
  constexpr std::array kFloatMagnitudes = {0.0, 1.0 / 192, 2.0 / 3, 1.0, 1.0 / 3, 0.5, 1.0 / 6, 0.25};
  constexpr std::array kNormalQuantiles = {-1.0,        -0.69619280, -0.52507305, -0.39491749, -0.28444138, -0.18477343,
                                           -0.09105004, 0.0,         0.07958030,  0.16093020,  0.24611230,  0.33791524,
                                           0.44070983,  0.56261700,  0.72295684,  1.0};
  if (quant_type != 0 && quant_type != 1) refuse("quant_type is {}, but must be 0 for FP4 or 1 for NF4", quant_type);
  Tensor levels(DType::Float32, {16});
  for (int code = 0; code < 16; ++code) {
    const double fp4 = (code < 8 ? 1 : -1) * kFloatMagnitudes.at(code % 8);
    levels.set_float(code, quant_type == 0 ? fp4 : kNormalQuantiles.at(code));
  }
  return b.constant(std::move(levels));
}

Results lower_matmul_bnb4(Builder& b, const Call& call) {
  if (b.type(call.input(1)) != DType::UInt8) refuse("packed codes must be uint8, not {}", name_of(call.input_type(1)));
  const Shape shape{size_attribute(call, "N"), size_attribute(call, "K")};
  const std::int64_t block = size_attribute(call, "block_size");
  const Value bytes = reshape(b, call.input(1), {ceil_div(element_count(shape), 2)});
  const Value scales = reshape(b, call.input(2), {ceil_div(element_count(shape), block)});
  const Value levels = bnb4_levels(b, call.integer("quant_type"));
  // Unlike MatMulNBits' blocks, these run on across rows, and a byte's high half comes first.
  const Value weights = b.map(shape, [&](const Index& index) {
    const Dim offset = flatten(index, shape);
    const Expr code = (b.load(bytes, Index{floor_div(offset, 2)}) >> (4 - mod(offset, 2) * 4)) & 15;
    return b.load(levels, std::vector<Expr>{cast(DType::Int32, code)}) *
           cast(DType::Float32, b.load(scales, Index{floor_div(offset, block)}));
  });
  return matmul(b, call.input(0), call.flag("transB", true) ? transpose_matrices(b, weights) : weights);
}

Results lower_gather_block_quantized(Builder& b, const Call& call) {
  const int rank = b.rank(call.input(0));
  const int gather_axis = normalize_axis(call.integer("gather_axis", 0), rank);
  const int block_axis = normalize_axis(call.integer("quantize_axis", 1), rank);
  const std::int64_t block = size_attribute(call, "block_size", 128);
  const Value indices = call.input(1);
  // Codes of any other type than uint8 have the width of that type.
  call.ignore({"bits"});
  Quantized table{call.input(0), ranked_input(b, call, 2, rank), call.optional_input(3)};
  if (call.input_type(0) == DType::UInt8) {
    const Shape& bytes = b.shape(table.codes);
    table.codes =
        unpack(b, table.codes, code_bits(call), replaced(bytes, rank - 1, bytes.back() * (8 / code_bits(call))));
    table.zero_point = zero_points(b, call, b.shape(call.input(2)));
  }
  if (gather_axis == block_axis) {
    return Operand(gather(b, dequantize(b, table, {block_axis, block}), indices, gather_axis), call.input_type(2));
  }
  // Gathering first decodes only the rows that are asked for.
  const auto rows_of = [&](Value source) {
    return b.rank(source) == rank ? gather(b, source, indices, gather_axis) : source;
  };
  const Quantized rows{rows_of(table.codes), rows_of(call.input(2)),
                       table.zero_point ? std::optional(rows_of(*table.zero_point)) : std::nullopt};
  const int axis = block_axis > gather_axis ? block_axis + b.rank(indices) - 1 : block_axis;
  return Operand(dequantize(b, rows, {axis, block}), call.input_type(2));
}

}  // namespace

Operators block_quantization_operators() {
  return {
      {"GatherBlockQuantized", lower_gather_block_quantized, kMicrosoftDomain},
      {"MatMulBnb4", lower_matmul_bnb4, kMicrosoftDomain},
      {"MatMulNBits", lower_matmul_n_bits, kMicrosoftDomain},
  };
}

}  // namespace webkiln
