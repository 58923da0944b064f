#include "codegen/placement.h"

#include <algorithm>

#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The Maps that lead from inputs and constants to nothing but symbols. On the GPU each would cost a wait.
std::set<Value> shape_arithmetic(const Graph& graph, const std::vector<const Node*>& nodes) {
  constexpr double kLargest = 4096;
  const auto is_small = [&](Value value) { return estimate(element_count(graph[value].shape)) <= kLargest; };
  std::set<Value> available(graph.body.parameters.begin(), graph.body.parameters.end());
  std::erase_if(available, [&](Value input) { return !is_small(input); });
  for (const Node* node : nodes) {
    const auto is_available = [&](Value source) { return graph[source].constant || available.contains(source); };
    if (node->as<Map>() != nullptr && is_small(node->outputs[0]) &&
        std::ranges::all_of(values_read(*node), is_available)) {
      available.insert(node->outputs[0]);
    }
  }
  std::set<Value> wanted;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if ((*node)->as<Read>() == nullptr && ((*node)->outputs.empty() || !wanted.contains((*node)->outputs[0]))) continue;
    for (const Value source : values_read(**node)) {
      if (available.contains(source)) wanted.insert(source);
    }
  }
  // The CPU must not go on with what it has computed from bad data, as it would if that data's Guard were on the GPU.
  std::set<Value> words;
  for (const Node* node : nodes) {
    if (node->as<Guard>() != nullptr) words.insert(node->inputs[0]);
  }
  const auto is_at_hand = [&](Value source) { return graph[source].constant || wanted.contains(source); };
  for (const Node* node : nodes) {
    if (node->as<Map>() != nullptr && words.contains(node->outputs[0]) && !values_read(*node).empty() &&
        std::ranges::all_of(values_read(*node), is_at_hand)) {
      wanted.insert(node->outputs[0]);
    }
  }
  return wanted;
}

}  // namespace

Placement place(const Graph& graph, const Target& target) {
  Placement placement;
  if (!target.is_gpu()) return placement;
  std::vector<const Node*> nodes;
  for_each_node(graph.body, [&](const Node& node) {
    if (regions_of(node).empty()) nodes.push_back(&node);
  });
  const std::set<Value> shapes = shape_arithmetic(graph, nodes);
  for (const Node* node : nodes) {
    if (node->outputs.empty() || node->as<Append>() != nullptr) continue;
    std::optional<std::string> reason;
    if (const auto* routine = node->as<Routine>()) {
      reason = text("{} is sequential work, which runs on the CPU", name_of(routine->kind));
    } else {
      reason = shapes.contains(node->outputs[0]) ? "" : target.refusal(graph, *node);
    }
    if (!reason) continue;
    placement.on_host.emplace(node->outputs[0], *reason);
    for (const Value source : values_read(*node)) placement.host_inputs.insert(source);
  }
  return placement;
}

}  // namespace webkiln
