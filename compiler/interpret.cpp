#include "compiler/interpret.h"

#include <algorithm>

#include "compiler/first_nodes.h"
#include "transpiler/interpreter/conversion.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::vector<Tensor> arguments_for(const Graph& graph, const std::map<std::string, Tensor>& inputs) {
  for (const auto& [name, data] : inputs) {
    if (std::ranges::count(graph.inputs, name, &Port::name) > 0) continue;
    fail(Fault::Usage, "the model has no input \"{}\"", name);
  }
  std::vector<Tensor> arguments;
  for (const Port& port : graph.inputs) {
    const auto given = inputs.find(port.name);
    if (given == inputs.end()) {
      fail(Fault::Usage,
           "the model's input \"{}\" has no value; repeat compile's --const, or give interpret an --input", port.name);
    }
    const ValueInfo& parameter = graph[graph.body.parameters[arguments.size()]];
    require_fit("--input", port.name, given->second, parameter.dtype);
    const Tensor data = converted(given->second, parameter.dtype);
    // A scalar also stands for a tensor of one element.
    arguments.push_back(data.shape().empty() ? data.reshaped(std::vector<std::int64_t>(parameter.shape.size(), 1))
                                             : data);
  }
  return arguments;
}

}  // namespace

Interpretation interpret_model(const Reader& reader, const ModelOptions& model,
                               const std::map<std::string, Tensor>& inputs) {
  const Graph graph = load_model(reader, model);
  Interpretation result{.nodes = model_nodes(graph)};
  for (const Tensor& data : interpret(graph, arguments_for(graph, inputs))) {
    const Port& port = graph.outputs[result.outputs.size()];
    result.outputs.push_back({.name = port.name, .data = data, .strings = port.strings});
  }
  return result;
}

}  // namespace webkiln
