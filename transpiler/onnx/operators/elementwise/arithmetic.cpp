#include "transpiler/import/operations/arithmetic.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// Input 1. Before opset 7 it lines up with input 0 at "axis" rather than at the end.
Value right_input(Builder& b, const Call& call) {
  const Value right = call.input(1);
  if (call.version >= 7 || !call.has("axis")) return right;
  const int rank = b.rank(call.input(0));
  const int trailing = rank - axis_of(call, rank) - b.rank(right);
  return reshape(b, right, joined({b.shape(right), Shape(std::max(trailing, 0), 1)}));
}

template <Op Operation, Elements Takes = Elements::Any>
Results lower_binary(Builder& b, const Call& call) {
  return elementwise(b, Operation, typed_input(b, call, 0, Takes), right_input(b, call));
}

template <Op Comparison>
Results lower_mirrored(Builder& b, const Call& call) {
  return elementwise(b, Comparison, right_input(b, call), call.input(0));
}

Results lower_sum(Builder& b, const Call& call) { return sum_of(b, call.all_inputs()); }

Results lower_mean(Builder& b, const Call& call) {
  return elementwise(b, sum_of(b, call.all_inputs()), [&](const Expr& sum) { return sum / call.inputs.size(); });
}

template <Op Extreme>
Results lower_extreme(Builder& b, const Call& call) {
  return extreme_of(b, Extreme, call.all_inputs());
}

Results lower_div(Builder& b, const Call& call) {
  require_divisor(b, typed_input(b, call, 1, Elements::Numbers));
  return lower_binary<Op::Div>(b, call);
}

Results lower_mod(Builder& b, const Call& call) {
  return remainder_of(b, call.input(0), call.input(1), call.flag("fmod"));
}

Results lower_pow(Builder& b, const Call& call) { return power_of(b, call.input(0), right_input(b, call)); }

Results lower_bit_shift(Builder& b, const Call& call) {
  const Op shift = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::ShiftLeft : Op::ShiftRight;
  return elementwise(b, typed_input(b, call, 0, Elements::Integers), call.input(1),
                     [&](const Expr& x, const Expr& count) {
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

Results lower_where(Builder& b, const Call& call) { return where(b, call.input(0), call.input(1), call.input(2)); }

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", lower_unary<Op::Abs>},
      {"Add", lower_binary<Op::Add>},
      {"And", lower_binary<Op::And, Elements::Bits>},
      {"BitShift", lower_bit_shift},
      {"BitwiseAnd", lower_binary<Op::And, Elements::Bits>},
      {"BitwiseNot", lower_unary<Op::Not, Elements::Bits>},
      {"BitwiseOr", lower_binary<Op::Or, Elements::Bits>},
      {"BitwiseXor", lower_binary<Op::Xor, Elements::Bits>},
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
      {"Neg", lower_unary<Op::Neg, Elements::Numbers>},
      {"Not", lower_unary<Op::Not, Elements::Bits>},
      {"Or", lower_binary<Op::Or, Elements::Bits>},
      {"Pow", lower_pow},
      {"Round", lower_rounding<Op::Round>},
      {"Sign", each_element<sign_of>},
      {"Sub", lower_binary<Op::Sub, Elements::Numbers>},
      {"Sum", lower_sum},
      {"Where", lower_where},
      {"Xor", lower_binary<Op::Xor, Elements::Bits>},
      {"BiasAdd", lower_sum, kMicrosoftDomain},
  };
}

}  // namespace webkiln
