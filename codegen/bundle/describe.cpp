#include "codegen/bundle/describe.h"

#include <algorithm>
#include <map>

#include "transpiler/support/error.h"

namespace webkiln {

namespace {

std::string type_of(const ValueInfo& value) { return text("{} {}", name_of(value.dtype), to_string(value.shape)); }

std::vector<NodeReport> describe(const Graph& graph, bool by_origin) {
  std::vector<NodeReport> boxes;
  std::map<int, int> box_of_value;
  const auto last_box_reads = [&](Value value) {
    const auto found = box_of_value.find(value.id);
    if (found != box_of_value.end() && found->second + 1 < boxes.size()) boxes.back().reads.insert(found->second);
  };
  const auto last_box_defines = [&](Value value) {
    box_of_value[value.id] = static_cast<int>(boxes.size()) - 1;
    boxes.back().output = type_of(graph[value]);
  };

  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    boxes.push_back({.kind = "input", .origins = {{.name = graph.inputs[i].name}}});
    last_box_defines(graph.body.parameters[i]);
  }
  for (const Node& node : graph.body.nodes) {
    if (node.outputs.empty()) continue;
    const bool from_model = by_origin && !node.origins.empty();
    if (!from_model || boxes.empty() || boxes.back().origins != node.origins) {
      boxes.push_back(
          {.kind = from_model ? node.origins.front().op_type : std::string(kind_name(node)), .origins = node.origins});
    }
    for (const Value value : values_read(node)) last_box_reads(value);
    for (const Value value : node.outputs) last_box_defines(value);
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    const Value result = graph.body.results[i];
    boxes.push_back({.kind = "output", .origins = {{.name = graph.outputs[i].name}}, .output = type_of(graph[result])});
    last_box_reads(result);
  }
  return boxes;
}

}  // namespace

std::vector<NodeReport> describe_model(const Graph& graph) { return describe(graph, true); }
std::vector<NodeReport> describe_nodes(const Graph& graph) { return describe(graph, false); }

std::vector<WeightReport> describe_weights(const Graph& graph) {
  std::vector<WeightReport> weights;
  std::set<Value> seen;
  for_each_node(graph.body, [&](const Node& node) {
    if (!regions_of(node).empty()) return;
    for (const Value value : values_read(node)) {
      const ValueInfo& info = graph[value];
      if (!info.constant || !seen.insert(value).second) continue;
      weights.push_back({.reader = node.origins.empty() ? std::string(kind_name(node)) : node.origins.front().name,
                         .type = type_of(info),
                         .bytes = info.constant->byte_count()});
    }
  });
  std::ranges::stable_sort(weights, std::ranges::greater(), &WeightReport::bytes);
  return weights;
}

bool has_computed_extents(const Graph& graph) {
  std::set<int> given;
  bool found = false;
  const auto visit = [&](const std::vector<Value>& values, const std::function<void(const Atom&)>& on_symbol) {
    for (const Value value : values) {
      for (const Dim& extent : graph[value].shape) for_each_variable(extent, on_symbol);
    }
  };
  visit(graph.body.parameters, [&](const Atom& symbol) { given.insert(symbol.id); });
  for_each_node(graph.body, [&](const Node& node) {
    visit(node.outputs, [&](const Atom& symbol) { found = found || !given.contains(symbol.id); });
  });
  return found;
}

}  // namespace webkiln
