#include "codegen/custom/operator_graph.h"

#include "transpiler/support/error.h"

namespace webkiln {

Graph operator_graph(const CustomStep& step, const std::vector<Origin>& origins) {
  Graph graph;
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
  auto type = step.types.begin();
  for (const HostCall::Operand& input : step.inputs) {
    Shape shape = input.shape;
    for (Dim& extent : shape) extent = graph.new_symbol("n");
    node.inputs.push_back(add_input(*type++, shape));
  }
  for (const HostCall::Operand& output : step.outputs) {
    Shape shape = output.shape;
    for (Dim& extent : shape) extent = given_number();
    graph.outputs.push_back({text("y{}", graph.outputs.size()), *type});
    node.outputs.push_back(graph.new_value(*type++, shape));
  }
  CustomCall call = *step.call;
  const Dim groups = given_number();
  if (call.workgroups) call.workgroups->count = groups;
  node.operation = Custom{std::make_shared<const CustomCall>(std::move(call))};
  graph.body.results = node.outputs;
  graph.body.nodes.push_back(std::move(node));
  return graph;
}

}  // namespace webkiln
