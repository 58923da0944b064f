#include "compiler/first_nodes.h"

#include <algorithm>
#include <set>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The counts of the IR's nodes at which one node of the model ends.
std::vector<std::size_t> cut_points(const std::vector<Node>& nodes) {
  std::vector<std::size_t> points;
  for (std::size_t count = 1; count <= nodes.size(); ++count) {
    if (count == nodes.size() || nodes[count].origins != nodes[count - 1].origins) points.push_back(count);
  }
  return points;
}

/// An output of the model stays as it is. Any other value gets a name that none of those has.
Port port_for(const Graph& graph, Value value) {
  const auto result = std::ranges::find(graph.body.results, value.id, &Value::id);
  if (result != graph.body.results.end()) return graph.outputs[result - graph.body.results.begin()];
  std::string name = text("value {}", value.id);
  while (std::ranges::count(graph.outputs, name, &Port::name) > 0) name += "'";
  return {.name = name, .dtype = graph[value].dtype};
}

}  // namespace

std::vector<Origin> model_nodes(const Graph& imported) {
  std::vector<Origin> nodes;
  for (const std::size_t point : cut_points(imported.body.nodes)) {
    const std::vector<Origin>& origins = imported.body.nodes[point - 1].origins;
    nodes.push_back(origins.empty() ? Origin() : origins.front());
  }
  return nodes;
}

void keep_first_nodes(Graph& imported, std::size_t count) {
  std::vector<Node>& nodes = imported.body.nodes;
  const std::vector<std::size_t> points = cut_points(nodes);
  if (count == 0 || count > points.size()) {
    fail(Fault::Usage, "--first-nodes is {}, but the model has {} once constants are folded", count, points.size());
  }
  std::set<int> needed;
  for (const Value value : imported.body.results) needed.insert(value.id);
  for (; nodes.size() > points[count - 1]; nodes.pop_back()) {
    for (const Value value : values_read(nodes.back())) needed.insert(value.id);
  }
  std::vector<Value> results;
  std::vector<Port> outputs;
  for (const Node& node : nodes) {
    for (const Value value : node.outputs) {
      if (!needed.contains(value.id)) continue;
      results.push_back(value);
      outputs.push_back(port_for(imported, value));
    }
  }
  imported.body.results = std::move(results);
  imported.outputs = std::move(outputs);
}

}  // namespace webkiln
