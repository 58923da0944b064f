#include <cmath>

#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/formulas.h"

namespace webkiln {
namespace {

/// Input 1. Before opset 7 it lines up with input 0 at "axis" rather than at the end.
Value right_input(Builder& b, const Call& call) {
  const Value right = call.input(1);
  if (call.opset >= 7 || !call.has("axis")) return right;
  const int rank = b.rank(call.input(0));
  const int trailing = rank - axis_of(call, rank) - b.rank(right);
  return reshape(b, right, joined({b.shape(right), Shape(std::max(trailing, 0), 1)}));
}

template <Op Operation>
Results lower_binary(Builder& b, const Call& call) {
  return elementwise(b, Operation, call.input(0), right_input(b, call));
}

template <Op Comparison>
Results lower_mirrored(Builder& b, const Call& call) {
  return elementwise(b, Comparison, right_input(b, call), call.input(0));
}

template <Op Operation>
Results lower_unary(Builder& b, const Call& call) {
  return elementwise(b, call.input(0), [](const Expr& x) { return unary(Operation, x); });
}

template <Op Rounding>
Results lower_rounding(Builder& b, const Call& call) {
  return is_float(b.type(call.input(0))) ? lower_unary<Rounding>(b, call) : call.input(0);
}

Value sum_of(Builder& b, const std::vector<Value>& terms) {
  Value sum = terms.front();
  for (std::size_t n = 1; n < terms.size(); ++n) sum = elementwise(b, Op::Add, sum, terms[n]);
  return sum;
}

Results lower_sum(Builder& b, const Call& call) { return sum_of(b, call.all_inputs()); }

Results lower_mean(Builder& b, const Call& call) {
  return elementwise(b, sum_of(b, call.all_inputs()), [&](const Expr& sum) { return sum / call.inputs.size(); });
}

template <Op Extreme>
Results lower_extreme(Builder& b, const Call& call) {
  const std::vector<Value> inputs = call.all_inputs();
  Value result = inputs.front();
  for (std::size_t n = 1; n < inputs.size(); ++n) {
    // Against a known bound this is a clamp, which kernels apply in registers.
    const bool passes_nan = is_float(b.type(result)) && !b.elements_of(result) && !b.elements_of(inputs[n]);
    result = elementwise(b, result, inputs[n], [&](const Expr& x, const Expr& y) {
      return passes_nan ? select(is_nan(x) | is_nan(y), x + y, binary(Extreme, x, y)) : binary(Extreme, x, y);
    });
  }
  return result;
}

Results lower_div(Builder& b, const Call& call) {
  require_divisor(b, call.input(1));
  return lower_binary<Op::Div>(b, call);
}

Results lower_mod(Builder& b, const Call& call) {
  require_divisor(b, call.input(1));
  const bool truncates = call.flag("fmod");
  return elementwise(b, call.input(0), call.input(1), [&](const Expr& x, const Expr& y) {
    Expr remainder = x % y;
    if (truncates || is_unsigned(x.type())) return remainder;
    const Expr has_other_sign = (less(remainder, 0) & less(0, y)) | (less(0, remainder) & less(y, 0));
    return select(has_other_sign, remainder + y, remainder);
  });
}

Expr whole_power(const Expr& base, std::int64_t exponent) {
  if (exponent <= 1) return exponent == 0 ? number(base.type(), 1) : base;
  const Expr root = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

/// Exact, by squaring. Only the bases -1, 0 and 1 have a power that fits for an exponent outside [0, 64).
Expr integer_power(const Expr& base, const Expr& exponent) {
  constexpr int kExponentBits = 6;
  const Expr one = number(base.type(), 1);
  const Expr bits = cast(DType::Int32, select(within(exponent, 1 << kExponentBits), exponent, (exponent & 1) + 2));
  Expr result = one;
  Expr square = base;
  for (int bit = 0; bit < kExponentBits; ++bit) {
    result = result * select(equal(bits & (1 << bit), 0), one, square);
    square = square * square;
  }
  return select(less(exponent, 0) & ~equal(abs(base), 1), number(base.type(), 0), result);
}

Results lower_pow(Builder& b, const Call& call) {
  constexpr double kLargestUnrolled = 8;
  const Value exponent = right_input(b, call);
  const auto elements = b.elements_of(exponent);
  const auto known = elements && elements->size() == 1 ? constant_value(elements->front()) : std::nullopt;
  return elementwise(b, {call.input(0), exponent}, [&](const std::vector<Expr>& x) {
    const DType type = x[0].type();
    if (known && *known == std::floor(*known) && std::abs(*known) <= kLargestUnrolled &&
        (*known >= 0 || is_float(type))) {
      const Expr power = whole_power(x[0], static_cast<std::int64_t>(std::abs(*known)));
      return *known < 0 ? 1.0 / power : power;
    }
    if (is_float(type)) return known == 0.5 ? sqrt(x[0]) : pow(x[0], cast(type, x[1]));
    if (!is_float(x[1].type())) return integer_power(x[0], x[1]);
    return cast(type, pow(cast(DType::Float64, x[0]), cast(DType::Float64, x[1])));
  });
}

Results lower_sign(Builder& b, const Call& call) {
  return elementwise(b, call.input(0), [](const Expr& x) {
    const Expr not_positive = is_unsigned(x.type()) ? x : select(less(x, 0), number(x.type(), -1), x);
    return select(less(0, x), number(x.type(), 1), not_positive);
  });
}

Results lower_bit_shift(Builder& b, const Call& call) {
  const Op shift = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::ShiftLeft : Op::ShiftRight;
  return elementwise(b, call.input(0), call.input(1), [&](const Expr& x, const Expr& count) {
    const int width = bit_width(x.type());
    // A count out of range shifts every bit out, which leaves only copies of the sign.
    const bool keeps_sign = shift == Op::ShiftRight && !is_unsigned(x.type());
    const Expr emptied = keeps_sign ? x >> (width - 1) : number(x.type(), 0);
    return select(within(count, width), binary(shift, x, count & (width - 1)), emptied);
  });
}

Results lower_is_inf(Builder& b, const Call& call) {
  return elementwise(b, float_input(b, call), [&](const Expr& x) {
    const auto detects = [&](std::string_view sign) { return number(DType::Bool, call.flag(sign, true) ? 1 : 0); };
    return is_infinite(x) & select(less(x, 0.0), detects("detect_negative"), detects("detect_positive"));
  });
}

Results lower_where(Builder& b, const Call& call) {
  if (b.type(call.input(0)) != DType::Bool) refuse("the condition must be bool, not {}", name_of(call.input_type(0)));
  common_type(b, {call.input(1), call.input(2)});
  return elementwise(b, {call.input(0), call.input(1), call.input(2)},
                     [](const std::vector<Expr>& x) { return select(x[0], x[1], x[2]); });
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", lower_unary<Op::Abs>},
      {"Add", lower_binary<Op::Add>},
      {"And", lower_binary<Op::And>},
      {"BitShift", lower_bit_shift},
      {"BitwiseAnd", lower_binary<Op::And>},
      {"BitwiseNot", lower_unary<Op::Not>},
      {"BitwiseOr", lower_binary<Op::Or>},
      {"BitwiseXor", lower_binary<Op::Xor>},
      {"Ceil", lower_rounding<Op::Ceil>},
      {"Div", lower_div},
      {"Equal", lower_binary<Op::Equal>},
      {"Floor", lower_rounding<Op::Floor>},
      {"Greater", lower_mirrored<Op::Less>},
      {"GreaterOrEqual", lower_mirrored<Op::LessEqual>},
      {"IsInf", lower_is_inf},
      {"IsNaN", float_function<is_nan>},
      {"Less", lower_binary<Op::Less>},
      {"LessOrEqual", lower_binary<Op::LessEqual>},
      {"Max", lower_extreme<Op::Max>},
      {"Mean", lower_mean},
      {"Min", lower_extreme<Op::Min>},
      {"Mod", lower_mod},
      {"Mul", lower_binary<Op::Mul>},
      {"Neg", lower_unary<Op::Neg>},
      {"Not", lower_unary<Op::Not>},
      {"Or", lower_binary<Op::Or>},
      {"Pow", lower_pow},
      {"Round", lower_rounding<Op::Round>},
      {"Sign", lower_sign},
      {"Sub", lower_binary<Op::Sub>},
      {"Sum", lower_sum},
      {"Where", lower_where},
      {"Xor", lower_binary<Op::Xor>},
      {"BiasAdd", lower_sum, kMicrosoftDomain},
  };
}

}  // namespace webkiln
