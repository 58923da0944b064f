#include "codegen/webgpu/separable.h"

#include "codegen/gpu/refusal.h"
#include "codegen/graph_queries.h"
#include "codegen/webgpu/bindings.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Whether `product` multiplies the pixels of `depthwise` as they are, and could compute them from a window alone.
bool is_pair(const Node& depthwise, const Node& product) {
  const auto* first = depthwise.as<Depthwise>();
  const auto* second = product.as<Gemm>();
  if (first == nullptr || second == nullptr) return false;
  const Value between = depthwise.outputs[0];
  const auto& [window, input_size, output_size, channels] = first->patches;
  return product.inputs[0] == between && !sources_of(second->epilogue).contains(between) &&
         !sources_of(second->weights).contains(between) && !second->patches && second->batches == 1 &&
         second->input == Matrices{0, channels} && second->depth == channels && exact_div(channels, 4) &&
         second->rows == first->images * output_size[0] * output_size[1] && window.size[0] * window.size[1] <= 9 &&
         !free_axes(first->epilogue).contains(kRowAxis);
}

}  // namespace

std::map<Value, Separable> find_separables(const Graph& graph, const TileMenu& menu) {
  const std::vector<int> readers = count_readers(graph);

  std::map<Value, Separable> found;
  for (const Region* region : all_regions(graph)) {
    for (std::size_t at = 1; at < region->nodes.size(); ++at) {
      const Node& depthwise = region->nodes[at - 1];
      const Node& product = region->nodes[at];
      if (!is_pair(depthwise, product) || readers[depthwise.outputs[0].id] != 1) continue;
      const std::size_t bindings = input_bindings(graph, depthwise) + input_bindings(graph, product) - 1;
      if (bindings > kMostKernelInputs || shader_refusal(graph, depthwise) || shader_refusal(graph, product)) continue;
      if (const std::optional<Tile> tile = menu.tile_with_depthwise(*product.as<Gemm>()))
        found.emplace(depthwise.outputs[0], Separable{depthwise, *tile, bindings});
    }
  }
  return found;
}

}  // namespace webkiln
