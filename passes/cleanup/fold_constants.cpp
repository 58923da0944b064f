#include "passes/cleanup/fold_constants.h"

#include <algorithm>
#include <map>
#include "passes/analysis.h"
#include "transpiler/interpreter/constants.h"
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

/// Reading a deferred result computes its sources again, so only this many may stand one on another.
constexpr int kLongestDeferredChain = 3;

/// `chains` has, for each deferred result so far, how many stand below it, itself included.
void fold(Graph& graph, Value value, const Expr& body, std::map<Value, int>& chains) {
  int below = 0;
  for (const Value source : sources_of(body)) below = std::max(below, chains[source]);
  const auto compute = below < kLongestDeferredChain ? deferred_constant : evaluate_constant;
  ValueInfo& info = graph[value];
  const Tensor data = compute(graph, body, static_shape(info.shape).value(), info.dtype);
  if (data.is_deferred()) chains[value] = below + 1;
  info.constant = data;
}

void fold_in(Graph& graph, Region& region, std::map<Value, int>& chains) {
  std::vector<bool> folded(region.nodes.size());
  for (std::size_t at = 0; at < region.nodes.size(); ++at) {
    Node& node = region.nodes[at];
    for (Region* inner : regions_of(node)) fold_in(graph, *inner, chains);
    const auto* map = node.as<Map>();
    if (map == nullptr) continue;
    if (!is_worth_folding(graph, map->body, graph[node.outputs[0]].shape)) continue;
    fold(graph, node.outputs[0], map->body, chains);
    folded[at] = true;
  }
  drop_nodes(region, folded);
}

}  // namespace

void fold_constants(Graph& graph) {
  std::map<Value, int> chains;
  fold_in(graph, graph.body, chains);
}

}  // namespace webkiln
