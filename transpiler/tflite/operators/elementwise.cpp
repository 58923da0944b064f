#include "transpiler/builder/elementwise.h"

#include <cmath>

#include "transpiler/builder/guards.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tflite/operators/families.h"
#include "transpiler/tflite/operators/hard_swish.h"
#include "transpiler/tflite/operators/quantized.h"
#include "transpiler/tflite/schema.h"

namespace webkiln::tflite {
namespace {

using tensorflow::borrowed;

/// Every output is converted to its tensor's type or coding, which is all that some operators do.
Results lower_conversion(Builder& /*b*/, const Call& call) { return call.input(0); }

/// Each term's scale becomes an integer of 21 bits, and the sum is rounded half up by a shift.
template <int Sign>
Results lower_sum(Builder& b, const Call& call) {
  const Value left = typed_input(b, call, 0, Elements::Numbers);
  const Value right = call.input(1);
  if (!is_in_steps(call)) return elementwise(b, Sign > 0 ? Op::Add : Op::Sub, left, right);
  const Coding output = coding_of(call, Side::Output, 0).value();
  const Coding first = coding_of(call, Side::Input, 0).value();
  const Coding second = coding_of(call, Side::Input, 1).value();
  if (!second.is_uniform()) refuse("input 1 has a scale for each channel, which only a filter may have");
  const float first_scale = first.scale() / output.scale();
  const float second_scale = Sign * second.scale() / output.scale();
  constexpr int kFractionBits = 20;
  const float larger = std::max(first_scale, std::abs(second_scale));
  const bool fits_integers =
      bit_width(first.type) <= 8 && bit_width(second.type) <= 8 && larger >= 0x1p-10F && larger < 0x1p8F;
  return elementwise(b, left, right, [&](const Expr& x, const Expr& y) {
    if (!fits_integers) return x * double{first_scale} + y * double{second_scale};
    const int shift = kFractionBits - std::ilogb(larger);
    const auto term = [&](const Expr& steps, float scale) {
      return cast(DType::Int32, steps) * std::lrint(std::ldexp(scale, shift));
    };
    return cast(DType::Float32, (term(x, first_scale) + term(y, second_scale) + (1 << (shift - 1))) >> shift);
  });
}

Results lower_mul(Builder& b, const Call& call) {
  const Value product = elementwise(b, Op::Mul, typed_input(b, call, 0, Elements::Numbers), call.input(1));
  if (!is_in_steps(call)) return product;
  const Coding second = coding_of(call, Side::Input, 1).value();
  if (!second.is_uniform()) refuse("input 1 has a scale for each channel, which only a filter may have");
  const float scale = coding_of(call, Side::Input, 0).value().scale() * second.scale() /
                      coding_of(call, Side::Output, 0).value().scale();
  return elementwise(b, product, [&](const Expr& x) { return x * double{scale}; });
}

/// Unlike TensorFlow's, it truncates.
Results lower_div(Builder& b, const Call& call) {
  const Value divisor = typed_input(b, call, 1, Elements::Numbers);
  if (!is_float(b.type(divisor))) require_divisor(b, divisor);
  return elementwise(b, Op::Div, call.input(0), divisor);
}

Results lower_xor(Builder& b, const Call& call) {
  return elementwise(b, Op::Xor, typed_input(b, call, 0, Elements::Integers), call.input(1));
}

Results lower_right_shift(Builder& b, const Call& call) {
  return elementwise(b, typed_input(b, call, 0, Elements::Integers), call.input(1),
                     [](const Expr& x, const Expr& count) {
                       return x >> clamp(count, number(x.type(), 0), number(x.type(), bit_width(x.type()) - 1));
                     });
}

Results lower_bitcast(Builder& b, const Call& call) {
  const DType from = call.input_type(0);
  const DType to = output_type(call, 0).value_or(DType::Bool);
  if (bit_width(from) != bit_width(to) || compute_type(from) != from || compute_type(to) != to || from == DType::Bool ||
      to == DType::Bool) {
    refuse("only a bit cast between numbers of one width is supported");
  }
  return elementwise(b, call.input(0), [&](const Expr& x) { return bit_cast(to, x); });
}

Expr relu_of_one(const Expr& x) { return activate(static_cast<int>(Activation::ReluOfOne), x); }
Expr relu_to_one(const Expr& x) { return clamp(x, 0.0, 1.0); }

Results lower_hard_swish(Builder& b, const Call& call) {
  if (!is_in_steps(call)) return float_function<hard_swish>(b, call);
  const Coding input = coding_of(call, Side::Input, 0).value();
  const float output_scale = coding_of(call, Side::Output, 0).value().scale();
  return elementwise(b, call.input(0), [&](const Expr& steps) {
    if (bit_width(input.type) == 8) return hard_swish_of_steps(steps, input.scale(), output_scale);
    return hard_swish(steps * double{input.scale()}) / double{output_scale};
  });
}

Results lower_gelu(Builder& b, const Call& call) {
  return elementwise(b, float_input(b, call), call.flag("approximate") ? gelu_by_tanh : gelu);
}

Results lower_softmax(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank, Elements::Floats);
  const double beta = call.real("beta", 1);
  return softmax(b, beta == 1 ? source : elementwise(b, source, [&](const Expr& x) { return x * beta; }),
                 b.rank(source) - 1);
}

Results lower_unit_length(Builder& b, const Call& call) {
  constexpr double kShortest = 1e-6;
  const Value source = ranked_input(b, call, 0, 1, kMaxRank, Elements::Floats);
  const Value squares = reduce_axes(b, Op::Add, source, {b.rank(source) - 1}, true, square);
  return elementwise(b, source, squares, [](const Expr& x, const Expr& sum) { return x / max(sqrt(sum), kShortest); });
}

Results lower_bucketize(Builder& b, const Call& call) {
  const std::vector<double> list = call.reals("boundaries");
  const Value boundaries = b.constant(Tensor::of_floats(DType::Float32, {std::ssize(list)}, list));
  const Value source = convert(b, call.input(0), DType::Float32);
  return b.map(b.shape(source), [&](const Index& index) {
    return b.reduce(Op::Add, b.shape(boundaries), [&](const Index& k) {
      return cast(DType::Int32, less_equal(b.load(boundaries, k), b.load(source, index)));
    });
  });
}

/// Rounds to the levels of a range, which is first moved so that zero is one of them.
Results lower_fake_quant(Builder& b, const Call& call) {
  const std::int64_t bits = call.integer("num_bits");
  const double span = call.real("max") - call.real("min");
  if (bits < 2 || bits > 16 || !(span > 0)) refuse("it needs 2 to 16 bits, and a minimum below its maximum");
  const double levels = std::ldexp(1, static_cast<int>(bits)) - 1;
  const double scale = static_cast<float>(span / levels);
  const double low = -std::clamp(std::round(-call.real("min") / scale), 0.0, levels);
  return elementwise(b, float_input(b, call),
                     [&](const Expr& x) { return clamp(floor(x / scale + 0.5), low, low + levels) * scale; });
}

}  // namespace

Rows elementwise_operators() {
  return {
      {"ABS", borrowed("Abs")},
      {"ADD", lower_sum<1>, Takes::OwnSteps},
      {"ADD_N", borrowed("AddN")},
      {"ATAN2", borrowed("Atan2")},
      {"BITCAST", lower_bitcast, Takes::Codes},
      {"BITWISE_XOR", lower_xor, Takes::Codes},
      {"BUCKETIZE", lower_bucketize},
      {"CAST", lower_conversion, Takes::Codes},
      {"CEIL", borrowed("Ceil")},
      {"COS", borrowed("Cos")},
      {"CUMSUM", borrowed("Cumsum")},
      {"DENSIFY", lower_conversion, Takes::Codes},
      {"DEQUANTIZE", lower_conversion},
      {"DIV", lower_div},
      {"ELU", borrowed("Elu")},
      {"EQUAL", borrowed("Equal")},
      {"EXP", borrowed("Exp")},
      {"FAKE_QUANT", lower_fake_quant},
      {"FLOOR", borrowed("Floor")},
      {"FLOOR_DIV", borrowed("FloorDiv")},
      {"FLOOR_MOD", borrowed("FloorMod")},
      {"GELU", lower_gelu},
      {"GREATER", borrowed("Greater")},
      {"GREATER_EQUAL", borrowed("GreaterEqual")},
      {"HARD_SWISH", lower_hard_swish, Takes::OwnSteps},
      {"L2_NORMALIZATION", lower_unit_length},
      {"LEAKY_RELU", borrowed("LeakyRelu")},
      {"LESS", borrowed("Less")},
      {"LESS_EQUAL", borrowed("LessEqual")},
      {"LOG", borrowed("Log")},
      {"LOGICAL_AND", borrowed("LogicalAnd")},
      {"LOGICAL_NOT", borrowed("LogicalNot")},
      {"LOGICAL_OR", borrowed("LogicalOr")},
      {"LOGISTIC", borrowed("Sigmoid")},
      {"LOG_SOFTMAX", borrowed("LogSoftmax")},
      {"MAXIMUM", borrowed("Maximum"), Takes::SameSteps},
      {"MEAN", borrowed("Mean")},
      {"MINIMUM", borrowed("Minimum"), Takes::SameSteps},
      {"MUL", lower_mul, Takes::OwnSteps},
      {"NEG", borrowed("Neg")},
      {"NOT_EQUAL", borrowed("NotEqual")},
      {"POW", borrowed("Pow")},
      {"PRELU", borrowed("Prelu")},
      {"QUANTIZE", lower_conversion},
      {"REDUCE_ALL", borrowed("All")},
      {"REDUCE_ANY", borrowed("Any")},
      {"REDUCE_MAX", borrowed("Max")},
      {"REDUCE_MIN", borrowed("Min")},
      {"REDUCE_PROD", borrowed("Prod")},
      {"RELU", borrowed("Relu")},
      {"RELU6", borrowed("Relu6")},
      {"RELU_0_TO_1", float_function<relu_to_one>},
      {"RELU_N1_TO_1", float_function<relu_of_one>},
      {"RIGHT_SHIFT", lower_right_shift, Takes::Codes},
      {"ROUND", borrowed("Round")},
      {"RSQRT", borrowed("Rsqrt")},
      {"SIGN", borrowed("Sign")},
      {"SIN", borrowed("Sin")},
      {"SOFTMAX", lower_softmax},
      {"SQRT", borrowed("Sqrt")},
      {"SQUARE", borrowed("Square")},
      {"SQUARED_DIFFERENCE", borrowed("SquaredDifference")},
      {"SUB", lower_sum<-1>, Takes::OwnSteps},
      {"SUM", borrowed("Sum")},
      {"TANH", borrowed("Tanh")},
  };
}

}  // namespace webkiln::tflite
