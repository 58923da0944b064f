#include "codegen/custom/operator_graph.h"

#include "transpiler/support/error.h"

namespace webkiln {

Graph operator_graph(const Step& step, const std::vector<Origin>& origins) {
  Graph graph;
  const CustomStep& custom = step.custom.value();
  const auto add_input = [&](DType type, const Shape& shape) {
    graph.inputs.push_back({text("x{}", graph.inputs.size()), type});
    return graph.body.parameters.emplace_back(graph.new_value(type, shape));
  };
  const auto given_number = [&] {
    const Dim symbol = graph.new_symbol("n");
    add_input(DType::Int32, {0, symbol});
    return symbol;
  };

  Node node{.operation = Custom{}, .origins = origins};
  for (std::size_t i = 0; i < step.shapes.size(); ++i) {
    const bool is_input = i < step.inputs.size();
    Shape shape = step.shapes[i];
    for (Dim& extent : shape) extent = is_input ? graph.new_symbol("n") : given_number();
    if (is_input) {
      node.inputs.push_back(add_input(custom.types[i], shape));
    } else {
      graph.outputs.push_back({text("y{}", graph.outputs.size()), custom.types[i]});
      node.outputs.push_back(graph.new_value(custom.types[i], shape));
    }
  }
  CustomCall call = *custom.call;
  const Dim groups = given_number();
  if (call.workgroups) call.workgroups->count = groups;
  node.operation = Custom{std::make_shared<const CustomCall>(std::move(call))};
  graph.body.results = node.outputs;
  graph.body.nodes.push_back(std::move(node));
  return graph;
}

}  // namespace webkiln
