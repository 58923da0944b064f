#include "passes/cleanup/merge_duplicates.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/hash.h"

namespace webkiln {
namespace {

using MapKey = std::pair<std::size_t, Shape>;

void merge_constants(const Graph& graph, std::vector<int>& survivor) {
  std::map<std::size_t, std::vector<Value>> by_sample;
  for (int id = 0; id < graph.value_count(); ++id) {
    const std::optional<Tensor>& data = graph[Value{id}].constant;
    if (!data) continue;
    auto& alike = by_sample[sampled_hash(data->bytes())];
    const auto twin = std::ranges::find_if(alike, [&](Value other) { return graph[other].constant == data; });
    if (twin == alike.end()) {
      alike.push_back({id});
    } else {
      survivor[id] = twin->id;
    }
  }
}

void merge_maps(const Graph& graph, Region& region, std::map<MapKey, Value>& visible, std::vector<int>& survivor) {
  const auto renamed = [&](Value value) { return Value{survivor[value.id]}; };
  std::vector<MapKey> local;
  for (Node& node : region.nodes) {
    rename_reads(node, renamed);
    for (Region* inner : regions_of(node)) merge_maps(graph, *inner, visible, survivor);
    if (const auto* map = node.as<Map>()) {
      const MapKey key = {with_canonical_reductions(map->body)->hash, graph[node.outputs[0]].shape};
      const auto [entry, is_new] = visible.emplace(key, node.outputs[0]);
      survivor[node.outputs[0].id] = entry->second.id;
      if (is_new) local.push_back(key);
    }
  }
  for (Value& result : region.results) result = renamed(result);
  for (const MapKey& key : local) visible.erase(key);
}

}  // namespace

void merge_duplicates(Graph& graph) {
  std::vector<int> survivor(graph.value_count());
  std::iota(survivor.begin(), survivor.end(), 0);
  merge_constants(graph, survivor);
  std::map<MapKey, Value> visible;
  merge_maps(graph, graph.body, visible, survivor);
}

}  // namespace webkiln
