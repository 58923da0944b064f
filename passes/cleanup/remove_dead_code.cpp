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

/// Drops the outputs of an If that nothing reads. One whose extents the If may define stays, but only as zeros.
void drop_unread_outputs(Graph& graph, Node& node, std::vector<bool>& live) {
  auto* choice = node.as<If>();
  if (choice == nullptr) return;
  for (auto at = std::ssize(node.outputs); at-- > 0;) {
    if (live[node.outputs[at].id]) continue;
    const bool defines = std::ranges::any_of(graph[node.outputs[at]].shape, [&](const Dim& extent) {
      return std::ranges::count(choice->defined, extent) > 0;
    });
    for (Region* branch : regions_of(node)) {
      Value& result = branch->results[at];
      if (!defines) {
        branch->results.erase(branch->results.begin() + at);
        continue;
      }
      const Expr zero = cast(compute_type(graph[result].dtype), 0);
      result = graph.new_value(zero.type(), graph[result].shape);
      branch->nodes.push_back({Map{zero}, {}, {result}, node.origins});
    }
    if (!defines) node.outputs.erase(node.outputs.begin() + at);
  }
  live.resize(graph.value_count());
}

void sweep(Graph& graph, Region& region, std::vector<bool>& live) {
  for (const Value result : region.results) live[result.id] = true;
  std::vector<Node> kept;
  for (auto node = region.nodes.rbegin(); node != region.nodes.rend(); ++node) {
    if (!has_effect(*node) && std::ranges::none_of(node->outputs, [&](Value value) { return live[value.id]; }))
      continue;
    drop_unread_outputs(graph, *node, live);
    for (Region* inner : regions_of(*node)) sweep(graph, *inner, live);
    for (const Value value : values_read(*node)) live[value.id] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  region.nodes = std::move(kept);
}

}  // namespace

void remove_dead_code(Graph& graph) {
  std::vector<bool> live(graph.value_count());
  sweep(graph, graph.body, live);
  for (int id = 0; id < graph.value_count(); ++id) {
    if (!live[id]) graph[Value{id}].constant.reset();
  }
}

}  // namespace webkiln
