#include "transpiler/onnx/operators/elementwise/fused_activation.h"

#include "transpiler/onnx/model.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {

Value fused_activation(Builder& b, const Call& call, Value source) {
  Call activation{.type = call.string("activation", ""), .version = kNewestOpset, .inputs = {{source, b.type(source)}}};
  if (activation.type.empty()) return source;
  const std::vector<double> parameters = call.reals("activation_params");
  const bool is_clip = activation.type == "Clip";
  if (!parameters.empty()) activation.attributes[is_clip ? "min" : "alpha"] = parameters[0];
  if (parameters.size() > 1) activation.attributes[is_clip ? "max" : "beta"] = parameters[1];
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (call.has("activation_" + name)) activation.attributes[name] = call.real("activation_" + name);
  }
  for (const auto family : {activation_operators, transcendental_operators}) {
    for (const Operator& row : family()) {
      if (row.type == activation.type) return row.lower(b, activation).operands.front().value;
    }
  }
  refuse("the activation \"{}\" is not supported", activation.type);
}

}  // namespace webkiln
