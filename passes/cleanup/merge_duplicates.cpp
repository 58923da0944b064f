#include "passes/cleanup/merge_duplicates.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

/// The output of the first Map of each body and shape.
using Maps = ExprMap<std::map<Shape, Value>>;

void merge_constants(const Graph& graph, std::vector<int>& survivor) {
  std::map<std::string, std::vector<Value>> by_sample;
  for (int id = 0; id < graph.value_count(); ++id) {
    const std::optional<Tensor>& data = graph[Value{id}].constant;
    if (!data) continue;
    auto& alike = by_sample[sample_of(*data)];
    const auto twin = std::ranges::find_if(alike, [&](Value other) { return graph[other].constant == data; });
    if (twin == alike.end()) {
      alike.push_back({id});
    } else {
      survivor[id] = twin->id;
    }
  }
}

void merge_maps(const Graph& graph, Region& region, Maps& visible, std::vector<int>& survivor) {
  const auto renamed = [&](Value value) { return Value{survivor[value.id]}; };
  std::vector<std::pair<Expr, Shape>> local;
  for (Node& node : region.nodes) {
    rename_reads(node, renamed);
    for (Region* inner : regions_of(node)) merge_maps(graph, *inner, visible, survivor);
    if (const auto* map = node.as<Map>()) {
      const Expr body = with_canonical_reductions(map->body);
      const Shape& shape = graph[node.outputs[0]].shape;
      const auto [entry, is_new] = visible[body].emplace(shape, node.outputs[0]);
      survivor[node.outputs[0].id] = entry->second.id;
      if (is_new) local.emplace_back(body, shape);
    }
  }
  for (Value& result : region.results) result = renamed(result);
  for (const auto& [body, shape] : local) visible.at(body).erase(shape);
}

}  // namespace

void merge_duplicates(Graph& graph) {
  std::vector<int> survivor(graph.value_count());
  std::iota(survivor.begin(), survivor.end(), 0);
  merge_constants(graph, survivor);
  Maps visible;
  merge_maps(graph, graph.body, visible, survivor);
}

}  // namespace webkiln
