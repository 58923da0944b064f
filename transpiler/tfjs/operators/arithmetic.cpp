#include "transpiler/tfjs/operators/arithmetic.h"

#include <algorithm>
#include <numbers>

#include "transpiler/builder/convolution.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/formulas.h"
#include "transpiler/tfjs/graph_def.h"
#include "transpiler/tfjs/operators/families.h"
#include "transpiler/tfjs/operators/translation.h"

namespace webkiln::tfjs {
namespace {

constexpr double kDefaultLeak = 0.2;

/// The inputs, as floats if any of them is one.
std::vector<Value> promoted_inputs(Builder& b, const Call& call) {
  std::vector<Value> inputs = call.all_inputs();
  if (std::ranges::any_of(inputs, [&](Value input) { return is_float(b.type(input)); })) {
    for (Value& input : inputs) input = convert(b, input, DType::Float32);
  }
  return inputs;
}

Lowering promoting(const std::string& type) {
  return [=](Builder& b, const Call& call) -> Results { return onnx(b, type, promoted_inputs(b, call)); };
}

template <Expr (*Formula)(const Expr&, const Expr&)>
Results lower_pairwise(Builder& b, const Call& call) {
  static_cast<void>(call.input(1));
  const std::vector<Value> inputs = promoted_inputs(b, call);
  return elementwise(b, inputs[0], inputs[1], Formula);
}

template <Expr (*Formula)(const Expr&, const Expr&)>
Results lower_division(Builder& b, const Call& call) {
  if (!is_float(b.type(call.input(0)))) require_divisor(b, call.input(1));
  return lower_pairwise<Formula>(b, call);
}

template <Expr (*Formula)(const Expr&)>
Results lower_each(Builder& b, const Call& call) {
  return elementwise(b, call.input(0), Formula);
}

Expr square(const Expr& x) { return x * x; }
Expr relu6(const Expr& x) { return clamp(x, 0, 6); }
Expr reciprocal_root(const Expr& x) { return 1.0 / sqrt(x); }
Expr is_finite(const Expr& x) { return ~(is_infinite(x) | is_nan(x)); }
Expr not_equal(const Expr& x, const Expr& y) { return ~equal(x, y); }
Expr squared_difference(const Expr& x, const Expr& y) { return square(x - y); }
Expr quotient_or_zero(const Expr& x, const Expr& y) { return select(equal(y, 0), y, x / y); }

Expr floored_quotient(const Expr& x, const Expr& y) {
  if (is_float(x.type())) return floor(x / y);
  if (x.op() == Op::Index && y.op() == Op::Index) return floor_div(x->dim, y->dim);
  return x / y - cast(x.type(), ~equal(x % y, 0) & (less(x, 0) ^ less(y, 0)));
}

Expr quotient(const Expr& x, const Expr& y) { return is_float(x.type()) ? x / y : floored_quotient(x, y); }

Expr angle(const Expr& y, const Expr& x) {
  const Expr half_turn = select(less(y, 0.0), -std::numbers::pi, std::numbers::pi);
  const Expr upright = select(equal(y, 0.0), y, half_turn * 0.5);
  return select(equal(x, 0.0), upright, atan(y / x) + select(less(x, 0.0), half_turn, 0.0));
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

Results lower_leaky_relu(Builder& b, const Call& call) {
  return onnx(b, "LeakyRelu", {call.input(0)}, {{"alpha", call.real("alpha", kDefaultLeak)}});
}

Results lower_clip(Builder& b, const Call& call) {
  return onnx(b, "Min", {onnx(b, "Max", {call.input(0), call.input(1)}), call.input(2)});
}

Results lower_mat_mul(Builder& b, const Call& call) {
  const auto factor = [&](std::size_t position, std::string_view transposes, std::string_view adjoins) {
    const Value matrices = ranked_input(b, call, position, 2, kMaxRank);
    return call.flag(transposes) || call.flag(adjoins) ? transpose_matrices(b, matrices) : matrices;
  };
  const Value left = factor(0, "transpose_a", "adj_x");
  return apply_fused_ops(b, call, matmul(b, left, factor(1, "transpose_b", "adj_y")));
}

Results lower_einsum(Builder& b, const Call& call) {
  return onnx(b, "Einsum", call.all_inputs(), {{"equation", call.string("equation")}});
}

Lowering reduction(const std::string& type) {
  return [=](Builder& b, const Call& call) -> Results {
    const Value source = type == "ReduceMean" ? convert(b, call.input(0), DType::Float32) : call.input(0);
    return onnx(b, type, {source, call.input(1)},
                {{"keepdims", call.integer("keep_dims", 0)}, {"noop_with_empty_axes", std::int64_t{1}}});
  };
}

Results lower_cumulative(Builder& b, const Call& call) {
  return onnx(b, call.type == "Cumsum" ? "CumSum" : "CumProd", {call.input(0), call.input(1)},
              {{"exclusive", call.integer("exclusive", 0)}, {"reverse", call.integer("reverse", 0)}});
}

}  // namespace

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
      source = onnx(b, "PRelu", {source, call.input(argument++)});
    } else if (op == "LeakyRelu") {
      source = onnx(b, op, {source}, {{"alpha", call.real("leakyrelu_alpha", kDefaultLeak)}});
    } else if (op == "Relu6") {
      source = elementwise(b, source, relu6);
    } else if (op == "Relu" || op == "Elu" || op == "Sigmoid" || op == "Tanh") {
      source = onnx(b, op, {source});
    } else if (op != "NoOp") {
      refuse("the fused operator \"{}\" is not supported", op);
    }
  }
  return source;
}

Operators arithmetic_operators() {
  Operators rows{
      {"Add", promoting("Add")},
      {"AddN", promoting("Sum")},
      {"AddV2", promoting("Add")},
      {"All", reduction("ReduceMin")},
      {"Any", reduction("ReduceMax")},
      {"Atan2", lower_pairwise<angle>},
      {"BatchMatMul", lower_mat_mul},
      {"BatchMatMulV2", lower_mat_mul},
      {"BiasAdd", lower_bias_add},
      {"Cast", lower_cast},
      {"ClipByValue", lower_clip},
      {"Const", lower_const},
      {"Cumprod", lower_cumulative},
      {"Cumsum", lower_cumulative},
      {"Div", lower_division<quotient>},
      {"DivNoNan", lower_pairwise<quotient_or_zero>},
      {"Einsum", lower_einsum},
      {"Equal", promoting("Equal")},
      {"FloorDiv", lower_division<floored_quotient>},
      {"FloorMod", promoting("Mod")},
      {"Greater", promoting("Greater")},
      {"GreaterEqual", promoting("GreaterOrEqual")},
      {"IsFinite", float_function<is_finite>},
      {"IsNan", same_as("IsNaN")},
      {"LeakyRelu", lower_leaky_relu},
      {"Less", promoting("Less")},
      {"LessEqual", promoting("LessOrEqual")},
      {"LogicalAnd", same_as("And")},
      {"LogicalNot", same_as("Not")},
      {"LogicalOr", same_as("Or")},
      {"MatMul", lower_mat_mul},
      {"Max", reduction("ReduceMax")},
      {"Maximum", promoting("Max")},
      {"Mean", reduction("ReduceMean")},
      {"Min", reduction("ReduceMin")},
      {"Minimum", promoting("Min")},
      {"Mod", promoting("Mod")},
      {"Mul", promoting("Mul")},
      {"NotEqual", lower_pairwise<not_equal>},
      {"Pow", promoting("Pow")},
      {"Prelu", same_as("PRelu")},
      {"Prod", reduction("ReduceProd")},
      {"RealDiv", lower_division<quotient>},
      {"Relu6", lower_each<relu6>},
      {"Rsqrt", float_function<reciprocal_root>},
      {"Square", lower_each<square>},
      {"SquaredDifference", lower_pairwise<squared_difference>},
      {"Sub", promoting("Sub")},
      {"Sum", reduction("ReduceSum")},
      {"_FusedMatMul", lower_mat_mul},
  };
  for (const char* type :
       {"Abs",        "Acos",    "Acosh",      "Asin",     "Asinh", "Atan",  "Atanh",   "Ceil", "Cos",
        "Cosh",       "Elu",     "Erf",        "Exp",      "Expm1", "Floor", "IsInf",   "Log",  "Log1p",
        "LogSoftmax", "Neg",     "Reciprocal", "Relu",     "Round", "Selu",  "Sigmoid", "Sign", "Sin",
        "Sinh",       "Softmax", "Softplus",   "Softsign", "Sqrt",  "Tan",   "Tanh"}) {
    rows.push_back({type, same_as(type)});
  }
  return rows;
}

}  // namespace webkiln::tfjs
