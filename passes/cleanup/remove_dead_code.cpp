#include "passes/cleanup/remove_dead_code.h"

#include <algorithm>

namespace webkiln {
namespace {

/// Symbols are not tracked as uses, so whatever binds one stays, as does whatever may reject the run.
bool has_effect(const Node& node) {
  if (node.as<Read>() != nullptr || node.as<Check>() != nullptr || node.as<Guard>() != nullptr ||
      node.as<Loop>() != nullptr) {
    return true;
  }
  const auto* choice = node.as<If>();
  return choice != nullptr && (!choice->defined.empty() || std::ranges::any_of(choice->then_region.nodes, has_effect) ||
                               std::ranges::any_of(choice->else_region.nodes, has_effect));
}

void sweep(Region& region, std::vector<bool>& live) {
  for (const Value result : region.results) live[result.id] = true;
  std::vector<Node> kept;
  for (auto node = region.nodes.rbegin(); node != region.nodes.rend(); ++node) {
    if (!has_effect(*node) && std::ranges::none_of(node->outputs, [&](Value value) { return live[value.id]; }))
      continue;
    for (Region* inner : regions_of(*node)) sweep(*inner, live);
    for (const Value value : values_read(*node)) live[value.id] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  region.nodes = std::move(kept);
}

}  // namespace

void remove_dead_code(Graph& graph) {
  std::vector<bool> live(graph.value_count());
  sweep(graph.body, live);
  for (int id = 0; id < graph.value_count(); ++id) {
    if (!live[id]) graph[Value{id}].constant.reset();
  }
}

}  // namespace webkiln
