#include "codegen/graph_queries.h"

#include <algorithm>
#include <span>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

void add_versions(const Region& region, StateVersions& versions) {
  for (const Node& node : region.nodes) {
    for (const Region* inner : regions_of(node)) add_versions(*inner, versions);
    if (node.as<Append>() != nullptr) versions.emplace(node.outputs[0], versions.at(node.inputs[0]));
    for (std::size_t i = 0; node.as<If>() != nullptr && i < node.outputs.size(); ++i) {
      const auto found = versions.find(node.as<If>()->then_region.results[i]);
      if (found != versions.end()) versions.emplace(node.outputs[i], found->second);
    }
  }
}

}  // namespace

std::vector<const Region*> all_regions(const Graph& graph) {
  std::vector<const Region*> regions = {&graph.body};
  for_each_node(graph.body, [&](const Node& node) {
    for (const Region* region : regions_of(node)) regions.push_back(region);
  });
  return regions;
}

StateVersions state_versions(const Graph& graph) {
  StateVersions versions;
  for (const Value state : std::span(graph.body.parameters).subspan(graph.inputs.size()))
    versions.emplace(state, state);
  add_versions(graph.body, versions);
  return versions;
}

bool reads_state(const Node& node, const StateVersions& versions) {
  return std::ranges::any_of(values_read(node), [&](Value source) { return versions.contains(source); });
}

bool reads_state_of(const Node& node, Value version, const StateVersions& versions) {
  return std::ranges::any_of(values_read(node), [&](Value source) {
    return versions.contains(source) && versions.at(source) == versions.at(version);
  });
}

bool reads_only_constants(const Graph& graph, const Node& node) {
  return std::ranges::all_of(values_read(node), [&](Value source) { return graph[source].constant.has_value(); });
}

bool may_define_symbols(const Node& node) { return node.as<Read>() != nullptr || !regions_of(node).empty(); }

bool is_row_pair(const Graph& graph, const Node& first, const Node& second) {
  if (first.as<Map>() == nullptr || second.as<Map>() == nullptr) return false;
  const Value between = first.outputs[0];
  const Shape& shape = graph[between].shape;
  const Expr& body = second.as<Map>()->body;
  if (first.as<Map>()->body.type() != DType::Float32 || body.type() != DType::Float32 ||
      graph[second.outputs[0]].shape != shape || !sources_of(body).contains(between) ||
      !has_row_reduction(body, shape) || reads_only_constants(graph, first)) {
    return false;
  }
  const Index row = part(axes_of(shape), 0, row_axis(shape));
  return std::ranges::all_of(loads_of(body), [&](const Expr& load) {
    return load->source != between || std::equal(row.begin(), row.end(), load->operands.begin(),
                                                 [](const Dim& own, const Expr& read) { return same(own, read); });
  });
}

}  // namespace webkiln
