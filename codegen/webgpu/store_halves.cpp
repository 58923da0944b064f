#include "codegen/webgpu/store_halves.h"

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

}  // namespace

void store_halves(Graph& graph, const Placement& placement) {
  const auto is_shader = [&](const Node& node) {
    return (is_template(node) || node.as<Map>() != nullptr) && !placement.on_host.contains(node.outputs[0]);
  };
  std::set<Value> wanted;
  std::set<Value> copied;
  for_each_region(graph.body, [&](Region& region) {
    copied.insert(region.results.begin(), region.results.end());
    for (const Node& node : region.nodes) {
      if (!is_shader(node)) {
        const std::vector<Value> read = regions_of(node).empty() ? values_read(node) : node.inputs;
        copied.insert(read.begin(), read.end());
      } else if (is_template(node)) {
        wanted.insert({node.inputs[0], node.outputs[0]});
      }
    }
  });
  for_each_node(graph.body, [&](const Node& node) {
    if (!is_shader(node)) return;
    const Value output = node.outputs[0];
    if (wanted.contains(output) && !copied.contains(output) && stores_quads(graph, node))
      graph[output].dtype = DType::Float16;
  });
}

}  // namespace webkiln
