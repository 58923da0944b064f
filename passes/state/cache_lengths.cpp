#include "passes/state/cache_lengths.h"

#include <algorithm>
#include <set>
#include <span>

namespace webkiln {

std::vector<std::size_t> cache_lengths(const Graph& graph) {
  std::set<Value> appended;
  for_each_node(graph.body, [&](const Node& node) {
    const auto* append = node.as<Append>();
    if (append != nullptr && append->kept != 0) appended.insert(node.inputs[0]);
  });
  std::set<std::size_t> positions;
  for (const Value state : std::span(graph.body.parameters).subspan(graph.inputs.size())) {
    if (!appended.contains(state)) return {};
    // The growing axis is stored outermost.
    const auto length = std::ranges::find(graph.remembered, graph[state].shape[0], &std::pair<Dim, Dim>::first);
    if (length == graph.remembered.end()) return {};
    positions.insert(length - graph.remembered.begin());
  }
  return {positions.begin(), positions.end()};
}

}  // namespace webkiln
