#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/import/operations/normalization.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_leaky_relu(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", 0.01);
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return leaky_relu(x, alpha); });
}

Results lower_prelu(Builder& b, const Call& call) {
  const Value source = call.input(0);
  Value slope = call.input(1);
  if (call.version < 7 && b.rank(slope) == 1 && b.rank(source) > 2) {
    slope = reshape(b, slope, joined({b.shape(slope), Shape(b.rank(source) - 2, 1)}));
  }
  return elementwise(b, source, slope, prelu);
}

Results lower_thresholded_relu(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", 1.0);
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return select(greater(x, alpha), x, 0.0); });
}

Results lower_elu(Builder& b, const Call& call) {
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return elu(x, call.real("alpha", 1.0)); });
}

Results lower_selu(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", kSeluAlpha);
  const double gamma = call.real("gamma", kSeluScale);
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return gamma * elu(x, alpha); });
}

Results lower_celu(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", 1.0);
  return elementwise(b, float_input(b, call),
                     [&](const Expr& x) { return max(x, 0.0) + min(alpha * (exp(x / alpha) - 1.0), 0.0); });
}

Results lower_hard_sigmoid(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", 0.2);
  const double beta = call.real("beta", 0.5);
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return clamp(alpha * x + beta, 0.0, 1.0); });
}

/// Swish, and QuickGelu, whose slope has another default.
Results lower_swish(Builder& b, const Call& call) {
  const double alpha = call.real("alpha", call.type == "QuickGelu" ? 1.702 : 1.0);
  return elementwise(b, float_input(b, call), [&](const Expr& x) { return x * sigmoid(alpha * x); });
}

Results lower_gelu(Builder& b, const Call& call) {
  return elementwise(b, float_input(b, call),
                     call.choice("approximate", {"none", "tanh"}) == "tanh" ? gelu_by_tanh : gelu);
}

/// An activation of input 0, times input 1.
template <Results (*Activation)(Builder&, const Call&)>
Results lower_gated(Builder& b, const Call& call) {
  const Value gate = Activation(b, call).operands.front().value;
  return elementwise(b, Op::Mul, gate, shaped_input(b, call, 1, b.shape(gate), "the second input"));
}

template <Expr (*Formula)(const Expr&)>
Results lower_biased(Builder& b, const Call& call) {
  const Value source = float_input(b, call);
  return elementwise(b, call.has_input(1) ? elementwise(b, Op::Add, source, call.input(1)) : source, Formula);
}

Results lower_bias_split_gelu(Builder& b, const Call& call) {
  const Value sum = elementwise(b, Op::Add, ranked_input(b, call, 0, 3), call.input(1));
  const Dim half = floor_div(b.shape(sum)[2], 2);
  return elementwise(b, slice(b, sum, 2, 0, half), slice(b, sum, 2, half, half),
                     [](const Expr& x, const Expr& gate) { return x * gelu(gate); });
}

Results lower_shrink(Builder& b, const Call& call) {
  const double bias = call.real("bias", 0.0);
  const double threshold = call.real("lambd", 0.5);
  return elementwise(b, call.input(0), [&](const Expr& element) {
    const Expr x = is_float(element.type()) ? element : cast(DType::Float64, element);
    return cast(element.type(), select(less(x, -threshold), x + bias, select(greater(x, threshold), x - bias, 0.0)));
  });
}

Results lower_clip(Builder& b, const Call& call) {
  const DType type = b.type(call.input(0));
  const auto bound = [&](std::string_view attribute, std::size_t position) -> std::optional<Expr> {
    if (call.has_input(position)) return cast(type, scalar_input(b, call, position));
    return call.has(attribute) ? std::optional(number(type, call.real(attribute))) : std::nullopt;
  };
  const auto low = bound("min", 1);
  const auto high = bound("max", 2);
  return elementwise(b, call.input(0), [&](const Expr& x) {
    const Expr raised = low ? max(x, *low) : x;
    return high ? min(raised, *high) : raised;
  });
}

Value hardmax(Builder& b, Value source, int axis) {
  const Value winner = position_of_extreme(b, Op::Max, source, axis, false);
  return b.map(b.shape(source), [&](const Index& index) {
    return cast(b.type(source), equal(b.load(winner, replaced(index, axis, 0)), index[axis]));
  });
}

/// Before opset 13, the softmax family takes all axes from "axis" on as one.
template <Value (*AlongAxis)(Builder&, Value, int)>
Results lower_along_rows(Builder& b, const Call& call) {
  const Value source = float_input(b, call);
  const Shape& shape = b.shape(source);
  if (call.version >= 13) return AlongAxis(b, source, axis_of(call, b.rank(source), -1));
  const int axis = axis_of(call, b.rank(source), std::min(1, b.rank(source) - 1));
  const Value rows = reshape(b, source, joined({part(shape, 0, axis), {element_count(part(shape, axis))}}));
  return reshape(b, AlongAxis(b, rows, axis), shape);
}

}  // namespace

Operators activation_operators() {
  return {
      {"Celu", lower_celu},
      {"Clip", lower_clip},
      {"Elu", lower_elu},
      {"GeGLU", lower_gated<lower_gelu>},
      {"Gelu", lower_gelu},
      {"HardSigmoid", lower_hard_sigmoid},
      {"HardSwish", float_function<hard_swish>},
      {"Hardmax", lower_along_rows<hardmax>},
      {"LeakyRelu", lower_leaky_relu},
      {"LogSoftmax", lower_along_rows<log_softmax>},
      {"Mish", float_function<mish>},
      {"PRelu", lower_prelu},
      {"Relu", each_element<relu>},
      {"Selu", lower_selu},
      {"Shrink", lower_shrink},
      {"Sigmoid", float_function<sigmoid>},
      {"Softmax", lower_along_rows<softmax>},
      {"Softplus", float_function<softplus>},
      {"Softsign", float_function<softsign>},
      {"SwiGLU", lower_gated<lower_swish>},
      {"Swish", lower_swish},
      {"ThresholdedRelu", lower_thresholded_relu},
      {"BiasGelu", lower_biased<gelu>, kMicrosoftDomain},
      {"BiasSplitGelu", lower_bias_split_gelu, kMicrosoftDomain},
      {"FastGelu", lower_biased<gelu_by_tanh>, kMicrosoftDomain},
      {"Gelu", lower_gelu, kMicrosoftDomain},
      {"QuickGelu", lower_swish, kMicrosoftDomain},
  };
}

}  // namespace webkiln
