#include "transpiler/tensorflow/arithmetic.h"

#include <algorithm>

#include "transpiler/builder/convolution.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/arithmetic.h"
#include "transpiler/import/operations/einsum.h"
#include "transpiler/import/operations/folding.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/import/operations/normalization.h"
#include "transpiler/tensorflow/families.h"
#include "transpiler/tensorflow/types.h"

namespace webkiln::tensorflow {
namespace {

constexpr double kDefaultLeak = 0.2;

/// `values`, as floats if any of them is one.
std::vector<Value> promoted(Builder& b, std::vector<Value> values) {
  if (std::ranges::any_of(values, [&](Value value) { return is_float(b.type(value)); })) {
    for (Value& value : values) value = convert(b, value, DType::Float32);
  }
  return values;
}

std::vector<Value> promoted_pair(Builder& b, const Call& call, Elements elements = Elements::Any) {
  return promoted(b, {typed_input(b, call, 0, elements), typed_input(b, call, 1, elements)});
}

template <Op Operation, Elements Takes = Elements::Any>
Results lower_binary(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call, Takes);
  return elementwise(b, Operation, inputs[0], inputs[1]);
}

template <Op Comparison>
Results lower_mirrored(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call);
  return elementwise(b, Comparison, inputs[1], inputs[0]);
}

template <Expr (*Formula)(const Expr&, const Expr&)>
Results lower_pairwise(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call);
  return elementwise(b, inputs[0], inputs[1], Formula);
}

template <Op Extreme>
Results lower_extreme(Builder& b, const Call& call) {
  return extreme_of(b, Extreme, promoted_pair(b, call));
}

Results lower_sum(Builder& b, const Call& call) { return sum_of(b, promoted(b, call.all_inputs())); }

Results lower_mod(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call);
  return remainder_of(b, inputs[0], inputs[1], /*truncates=*/false);
}

Results lower_pow(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call);
  return power_of(b, inputs[0], inputs[1]);
}

template <Expr (*Formula)(const Expr&, const Expr&)>
Results lower_division(Builder& b, const Call& call) {
  if (!is_float(b.type(call.input(0)))) require_divisor(b, call.input(1));
  return lower_pairwise<Formula>(b, call);
}

Expr plain_elu(const Expr& x) { return elu(x, 1.0); }
Expr selu(const Expr& x) { return kSeluScale * elu(x, kSeluAlpha); }
Expr is_finite(const Expr& x) { return ~(is_infinite(x) | is_nan(x)); }
Expr not_equal(const Expr& x, const Expr& y) { return ~equal(x, y); }
Expr squared_difference(const Expr& x, const Expr& y) { return square(x - y); }
Expr quotient_or_zero(const Expr& x, const Expr& y) { return select(equal(y, 0), y, x / y); }

Expr quotient(const Expr& x, const Expr& y) { return is_float(x.type()) ? x / y : floored_quotient(x, y); }

Results lower_angle(Builder& b, const Call& call) {
  const std::vector<Value> inputs = promoted_pair(b, call);
  return elementwise(b, require_type(b, inputs[0], Elements::Floats), inputs[1], angle);
}

Results lower_const(Builder& b, const Call& call) {
  const Value stored = b.constant(call.tensor("value"));
  if (!call.has("scale")) return stored;
  return elementwise(b, stored,
                     [&](const Expr& q) { return cast(DType::Float32, q) * call.real("scale") + call.real("min"); });
}

Results lower_cast(Builder& b, const Call& call) { return convert(b, call.input(0), dtype_named(call.string("DstT"))); }

Value add_bias(Builder& b, const Call& call, Value source, std::size_t position) {
  if (is_channels_first(call)) return add_channel_bias(b, source, call.input(position));
  return elementwise(b, Op::Add, source, call.input(position));
}

Results lower_bias_add(Builder& b, const Call& call) { return add_bias(b, call, call.input(0), 1); }

Value apply_leak(Builder& b, Value source, double alpha) {
  return elementwise(b, require_type(b, source, Elements::Floats), [&](const Expr& x) { return leaky_relu(x, alpha); });
}

Results lower_leaky_relu(Builder& b, const Call& call) {
  return apply_leak(b, call.input(0), call.real("alpha", kDefaultLeak));
}

Results lower_prelu(Builder& b, const Call& call) { return elementwise(b, call.input(0), call.input(1), prelu); }

Results lower_clip(Builder& b, const Call& call) {
  return extreme_of(b, Op::Min, {extreme_of(b, Op::Max, {call.input(0), call.input(1)}), call.input(2)});
}

template <Value (*AlongAxis)(Builder&, Value, int)>
Results lower_along_rows(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank, Elements::Floats);
  return AlongAxis(b, source, b.rank(source) - 1);
}

Results lower_mat_mul(Builder& b, const Call& call) {
  const auto factor = [&](std::size_t position, std::string_view transposes, std::string_view adjoins) {
    const Value matrices = ranked_input(b, call, position, 2, kMaxRank);
    return call.flag(transposes) || call.flag(adjoins) ? transpose_matrices(b, matrices) : matrices;
  };
  const Value left = factor(0, "transpose_a", "adj_x");
  return apply_fused_ops(b, call, matmul(b, left, factor(1, "transpose_b", "adj_y")));
}

Results lower_einsum(Builder& b, const Call& call) { return einsum(b, call.string("equation"), call.all_inputs()); }

Folding folding_of(Builder& b, const Call& call) {
  const Value source = call.input(0);
  return {b, b.shape(source), axes_input(b, call, 1, b.rank(source)), call.flag("keep_dims")};
}

template <Op Combine>
Results lower_reduce(Builder& b, const Call& call) {
  return folding_of(b, call).reduce(Combine, call.input(0));
}

Results lower_mean(Builder& b, const Call& call) {
  const Value source = convert(b, call.input(0), DType::Float32);
  return folding_of(b, call).mean(source);
}

template <Op Combine>
Results lower_running_total(Builder& b, const Call& call) {
  return accumulate(b, Combine, call.input(0), integer_input(b, call, 1), call.flag("exclusive"), call.flag("reverse"));
}

}  // namespace

bool is_channels_first(const Call& call) {
  return call.choice("data_format", {"NHWC", "NCHW", "NDHWC", "NCDHW"}).starts_with("NC");
}

Value apply_fused_ops(Builder& b, const Call& call, Value source) {
  // Every fused node has these, whether or not a batch norm or a leaky ReLU is among its operators.
  if (call.has("fused_ops")) call.ignore({"epsilon", "leakyrelu_alpha"});
  std::size_t argument = 2;
  for (const std::string& op : call.strings("fused_ops")) {
    if (op == "BiasAdd" || op == "Add") {
      source =
          op == "Add" ? elementwise(b, Op::Add, source, call.input(argument)) : add_bias(b, call, source, argument);
      ++argument;
    } else if (op == "Prelu") {
      source = elementwise(b, source, call.input(argument++), prelu);
    } else if (op == "LeakyRelu") {
      source = apply_leak(b, source, call.real("leakyrelu_alpha", kDefaultLeak));
    } else if (op == "Relu" || op == "Relu6") {
      source = elementwise(b, source, op == "Relu" ? relu : relu6);
    } else if (op == "Elu" || op == "Sigmoid") {
      source = elementwise(b, require_type(b, source, Elements::Floats), op == "Elu" ? plain_elu : sigmoid);
    } else if (op == "Tanh") {
      source = elementwise(b, require_type(b, source, Elements::Floats), [](const Expr& x) { return tanh(x); });
    } else if (op != "NoOp") {
      refuse("the fused operator \"{}\" is not supported", op);
    }
  }
  return source;
}

Operators arithmetic_operators() {
  return {
      {"Abs", lower_unary<Op::Abs>},
      {"Acos", float_function<acos>},
      {"Acosh", float_function<acosh>},
      {"Add", lower_binary<Op::Add>},
      {"AddN", lower_sum},
      {"AddV2", lower_binary<Op::Add>},
      {"All", lower_reduce<Op::Min>},
      {"Any", lower_reduce<Op::Max>},
      {"Asin", float_function<asin>},
      {"Asinh", float_function<asinh>},
      {"Atan", float_function<atan>},
      {"Atan2", lower_angle},
      {"Atanh", float_function<atanh>},
      {"BatchMatMul", lower_mat_mul},
      {"BatchMatMulV2", lower_mat_mul},
      {"BiasAdd", lower_bias_add},
      {"Cast", lower_cast},
      {"Ceil", lower_rounding<Op::Ceil>},
      {"ClipByValue", lower_clip},
      {"Const", lower_const},
      {"Cos", float_function<cos>},
      {"Cosh", float_function<cosh>},
      {"Cumprod", lower_running_total<Op::Mul>},
      {"Cumsum", lower_running_total<Op::Add>},
      {"Div", lower_division<quotient>},
      {"DivNoNan", lower_pairwise<quotient_or_zero>},
      {"Einsum", lower_einsum},
      {"Elu", float_function<plain_elu>},
      {"Equal", lower_binary<Op::Equal>},
      {"Erf", float_function<erf>},
      {"Exp", float_function<exp>},
      {"Expm1", float_function<exp_minus_one>},
      {"Floor", lower_rounding<Op::Floor>},
      {"FloorDiv", lower_division<floored_quotient>},
      {"FloorMod", lower_mod},
      {"Greater", lower_mirrored<Op::Less>},
      {"GreaterEqual", lower_mirrored<Op::LessEqual>},
      {"IsFinite", float_function<is_finite>},
      {"IsInf", float_function<is_infinite>},
      {"IsNan", float_function<is_nan>},
      {"LeakyRelu", lower_leaky_relu},
      {"Less", lower_binary<Op::Less>},
      {"LessEqual", lower_binary<Op::LessEqual>},
      {"Log", float_function<log>},
      {"Log1p", float_function<log_one_plus>},
      {"LogSoftmax", lower_along_rows<log_softmax>},
      {"LogicalAnd", lower_binary<Op::And, Elements::Bits>},
      {"LogicalNot", lower_unary<Op::Not, Elements::Bits>},
      {"LogicalOr", lower_binary<Op::Or, Elements::Bits>},
      {"MatMul", lower_mat_mul},
      {"Max", lower_reduce<Op::Max>},
      {"Maximum", lower_extreme<Op::Max>},
      {"Mean", lower_mean},
      {"Min", lower_reduce<Op::Min>},
      {"Minimum", lower_extreme<Op::Min>},
      {"Mod", lower_mod},
      {"Mul", lower_binary<Op::Mul>},
      {"Neg", lower_unary<Op::Neg>},
      {"NotEqual", lower_pairwise<not_equal>},
      {"Pow", lower_pow},
      {"Prelu", lower_prelu},
      {"Prod", lower_reduce<Op::Mul>},
      {"RealDiv", lower_division<quotient>},
      {"Reciprocal", float_function<reciprocal>},
      {"Relu", each_element<relu>},
      {"Relu6", each_element<relu6>},
      {"Round", lower_rounding<Op::Round>},
      {"Rsqrt", float_function<reciprocal_root>},
      {"Selu", float_function<selu>},
      {"Sigmoid", float_function<sigmoid>},
      {"Sign", each_element<sign_of>},
      {"Sin", float_function<sin>},
      {"Sinh", float_function<sinh>},
      {"Softmax", lower_along_rows<softmax>},
      {"Softplus", float_function<softplus>},
      {"Softsign", float_function<softsign>},
      {"Sqrt", float_function<sqrt>},
      {"Square", each_element<square>},
      {"SquaredDifference", lower_pairwise<squared_difference>},
      {"Sub", lower_binary<Op::Sub>},
      {"Sum", lower_reduce<Op::Add>},
      {"Tan", float_function<tan>},
      {"Tanh", float_function<tanh>},
      {"_FusedMatMul", lower_mat_mul},
  };
}

}  // namespace webkiln::tensorflow
