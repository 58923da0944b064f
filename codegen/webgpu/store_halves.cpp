#include "codegen/webgpu/store_halves.h"

#include "codegen/graph_queries.h"
#include "codegen/webgpu/attention_kernel.h"
#include "codegen/webgpu/finish_sums.h"
#include "codegen/webgpu/map_kernel.h"

namespace webkiln {
namespace {

bool is_template(const Node& node) {
  return node.as<Gemm>() != nullptr || node.as<Depthwise>() != nullptr || node.as<Attention>() != nullptr;
}

/// Two float16s share a word, so one thread must write both.
bool stores_quads(const Graph& graph, const Node& node) {
  if (node.as<Map>() != nullptr) return map_stores_quads(graph, node);
  if (const auto* attention = node.as<Attention>()) return attention_stores_quads(*attention);
  return Sums::of(graph, node).is_aligned();
}

bool is_shader(const Node& node, const Placement& placement) {
  return (is_template(node) || node.as<Map>() != nullptr) && !placement.on_host.contains(node.outputs[0]);
}

/// The values that a step other than a shader would take from the node, or from its regions, as they are stored.
std::vector<Value> copied_by(const Graph& graph, const Node& node, const StateVersions& versions) {
  if (const auto* append = node.as<Append>()) {
    const bool has_whole_quads = exact_div(append->kept, 4) && exact_div(element_count(graph[node.inputs[1]].shape), 4);
    return has_whole_quads ? std::vector{node.inputs[1]} : node.inputs;
  }
  if (regions_of(node).empty()) return values_read(node);
  std::vector<Value> copied = node.inputs;
  for (const Region* region : regions_of(node)) {
    for (std::size_t i = 0; i < region->results.size(); ++i) {
      const Value result = region->results[i];
      const auto output = node.as<If>() != nullptr ? versions.find(node.outputs[i]) : versions.end();
      if (output != versions.end() && versions.contains(result) && versions.at(result) == output->second) continue;
      copied.insert(copied.end(), {result, output != versions.end() ? output->first : result});
    }
  }
  return copied;
}

}  // namespace

void store_half_caches(Graph& graph, const Placement& placement) {
  const StateVersions versions = state_versions(graph);
  const auto add_states = [&](const std::vector<Value>& values, std::set<Value>& states) {
    for (const Value value : values) {
      if (versions.contains(value)) states.insert(versions.at(value));
    }
  };
  std::set<Value> caches;
  std::set<Value> copied;
  add_states({graph.body.results.begin(), graph.body.results.begin() + std::ssize(graph.outputs)}, copied);
  for_each_node(graph.body, [&](const Node& node) {
    if (node.as<Attention>() != nullptr) add_states({node.inputs[1], node.inputs[2]}, caches);
    if (!is_shader(node, placement)) add_states(copied_by(graph, node, versions), copied);
  });
  for (const auto& [version, state] : versions) {
    if (caches.contains(state) && !copied.contains(state)) graph[version].dtype = DType::Float16;
  }
}

void store_halves(Graph& graph, const Placement& placement) {
  std::set<Value> wanted;
  std::set<Value> copied;
  for_each_region(graph.body, [&](Region& region) {
    copied.insert(region.results.begin(), region.results.end());
    for (const Node& node : region.nodes) {
      if (!is_shader(node, placement)) {
        const std::vector<Value> read = regions_of(node).empty() ? values_read(node) : node.inputs;
        copied.insert(read.begin(), read.end());
      } else if (is_template(node)) {
        wanted.insert({node.inputs[0], node.outputs[0]});
      }
    }
  });
  for_each_node(graph.body, [&](const Node& node) {
    if (!is_shader(node, placement)) return;
    const Value output = node.outputs[0];
    if (wanted.contains(output) && !copied.contains(output) && stores_quads(graph, node))
      graph[output].dtype = DType::Float16;
  });
}

}  // namespace webkiln
