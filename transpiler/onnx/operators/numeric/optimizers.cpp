#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

constexpr const char* kTrainingDomain = "ai.onnx.preview.training";

/// One element of a tensor that is being optimised.
struct Element {
  Expr rate;
  /// How many updates came before.
  Expr step;
  Expr value;
  /// With the regularisation added.
  Expr gradient;
  std::vector<Expr> state;
};

/// Gives the new value and then the new state.
using Update = std::vector<Expr> (*)(const Call&, const Element&);

std::vector<Expr> adagrad(const Call& call, const Element& e) {
  const Expr squares = e.state[0] + e.gradient * e.gradient;
  const Expr rate = e.rate / (1.0 + e.step * call.real("decay_factor", 0));
  return {e.value - rate * e.gradient / (sqrt(squares) + call.real("epsilon", 1e-6)), squares};
}

std::vector<Expr> adam(const Call& call, const Element& e) {
  const double alpha = call.real("alpha", 0.9);
  const double beta = call.real("beta", 0.999);
  const Expr mean = alpha * e.state[0] + (1 - alpha) * e.gradient;
  const Expr squares = beta * e.state[1] + (1 - beta) * e.gradient * e.gradient;
  const Expr correction = sqrt(1.0 - pow(beta, e.step)) / (1.0 - pow(alpha, e.step));
  const Expr rate = select(less(0.0, e.step), e.rate * correction, e.rate);
  const Expr moved = e.value - rate * mean / (sqrt(squares) + call.real("epsilon", 1e-6));
  return {(1 - call.real("norm_coefficient_post", 0)) * moved, mean, squares};
}

std::vector<Expr> momentum(const Call& call, const Element& e) {
  const double alpha = call.real("alpha");
  const Expr velocity = alpha * e.state[0] + select(less(0.0, e.step), call.real("beta") * e.gradient, e.gradient);
  const bool looks_ahead = call.choice("mode", {"standard", "nesterov"}) == "nesterov";
  return {e.value - e.rate * (looks_ahead ? e.gradient + alpha * velocity : velocity), velocity};
}

/// The inputs are the rate, the step, every tensor, every gradient, and then each kind of state for every tensor.
Lowering optimizer(Update update, std::size_t states) {
  return [=](Builder& b, const Call& call) -> Results {
    const std::vector<Value> inputs = call.all_inputs();
    const std::size_t kinds = states + 2;
    if (inputs.size() < 2 + kinds || (inputs.size() - 2) % kinds != 0) {
      refuse("each tensor needs {} inputs after the rate and the step", kinds);
    }
    const std::size_t count = (inputs.size() - 2) / kinds;
    const DType type = common_type(b, {inputs.begin() + 2, inputs.end()});
    if (!is_float(type)) refuse("the tensors must hold floats");
    const Expr rate = cast(type, scalar_input(b, call, 0));
    const Expr step = cast(type, scalar_input(b, call, 1));
    std::vector<Value> outputs;
    for (std::size_t output = 0; output < count * (states + 1); ++output) {
      std::vector<Value> operands;
      for (std::size_t kind = 0; kind < kinds; ++kind) operands.push_back(inputs[2 + kind * count + output % count]);
      outputs.push_back(elementwise(b, operands, [&](const std::vector<Expr>& x) {
        return update(call, {.rate = rate,
                             .step = step,
                             .value = x[0],
                             .gradient = call.real("norm_coefficient", 0) * x[0] + x[1],
                             .state = {x.begin() + 2, x.end()}})[output / count];
      }));
    }
    return outputs;
  };
}

}  // namespace

Operators optimizer_operators() {
  return {
      {"Adagrad", optimizer(adagrad, 1), kTrainingDomain},
      {"Adam", optimizer(adam, 2), kTrainingDomain},
      {"Momentum", optimizer(momentum, 1), kTrainingDomain},
  };
}

}  // namespace webkiln
