#include "passes/cleanup/fold_constants.h"

#include "passes/analysis.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

constexpr std::int64_t kFreeGrowthBytes = 4096;
/// Work may grow only with the data, or a tiny file could compile for hours. A kernel does the rest, at load.
constexpr double kMostWorkPerByte = 1024;

bool is_worth_folding(const Graph& graph, const Expr& body, const Shape& shape) {
  if (!static_shape(shape) || !is_constant_expr(graph, body)) return false;
  std::int64_t budget = kFreeGrowthBytes;
  for (const Value source : sources_of(body))
    budget += byte_size(graph[source].dtype, element_count(graph[source].shape).constant());
  return byte_size(body.type(), element_count(shape).constant()) <= budget &&
         estimate(element_count(shape)) * work_per_element(body) < kMostWorkPerByte * static_cast<double>(budget);
}

void fold_in(Graph& graph, Region& region) {
  std::vector<bool> folded(region.nodes.size());
  for (std::size_t at = 0; at < region.nodes.size(); ++at) {
    Node& node = region.nodes[at];
    for (Region* inner : regions_of(node)) fold_in(graph, *inner);
    const auto* map = node.as<Map>();
    if (map == nullptr) continue;
    ValueInfo& output = graph[node.outputs[0]];
    if (!is_worth_folding(graph, map->body, output.shape)) continue;
    output.constant = evaluate_constant(graph, map->body, static_shape(output.shape).value(), output.dtype);
    folded[at] = true;
  }
  drop_nodes(region, folded);
}

}  // namespace

void fold_constants(Graph& graph) { fold_in(graph, graph.body); }

}  // namespace webkiln
