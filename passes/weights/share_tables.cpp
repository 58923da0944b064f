#include "passes/weights/share_tables.h"

#include <algorithm>

#include "passes/analysis.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

constexpr std::int64_t kSmallestTable = 4096;

bool is_transpose_of(const Graph& graph, Value copy, Value table) {
  const Tensor& data = *graph[copy].constant;
  const Shape& shape = graph[copy].shape;
  if (shape.size() != 2 || graph[table].shape != Shape{shape[1], shape[0]}) return false;
  // A corner tells nearly all tables apart, and costs next to nothing to read.
  constexpr std::int64_t kCorner = 16;
  const std::vector<std::int64_t> corner = {std::min(kCorner, data.shape()[0]), std::min(kCorner, data.shape()[1])};
  const auto turned = [&](const std::vector<std::int64_t>& extents) {
    const Index at = axes_of(shape_of(extents));
    return deferred_constant(graph, graph.load(table, Index{at[1], at[0]}), extents, data.dtype());
  };
  const Expr own = graph.load(copy, axes_of(shape_of(corner)));
  return turned(corner) == evaluate_constant(graph, own, corner, data.dtype()) && turned(data.shape()) == data;
}

/// The element of `copy` at its own axes, as a read of one of the `tables`.
std::optional<Expr> find_original(const Graph& graph, Value copy, const std::set<Value>& tables) {
  const ValueInfo& info = graph[copy];
  if (!info.constant || tables.contains(copy)) return std::nullopt;
  const Index at = axes_of(info.shape);
  for (const Value table : tables) {
    const Tensor& data = *graph[table].constant;
    if (data.dtype() != info.dtype || data.size() != info.constant->size()) continue;
    if (sample_of(data) == sample_of(*info.constant) && has_same_bytes(data, *info.constant)) {
      return graph.load_flat(table, flatten(at, info.shape));
    }
    if (is_transpose_of(graph, copy, table)) return graph.load(table, Index{at[1], at[0]});
  }
  return std::nullopt;
}

}  // namespace

std::set<Value> tables_of_maps(const Graph& graph) {
  std::set<Value> tables;
  for_each_node(graph.body, [&](const Node& node) {
    if (node.as<Map>() == nullptr) return;
    for (const Value source : values_read(node)) {
      if (const auto& data = graph[source].constant; data && data->size() >= kSmallestTable) tables.insert(source);
    }
  });
  return tables;
}

void share_tables(Graph& graph) {
  const std::set<Value> tables = tables_of_maps(graph);
  std::map<Value, std::optional<Expr>> originals;
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      auto* gemm = node.as<Gemm>();
      if (gemm == nullptr || gemm->packed || gemm->encoding) continue;
      for (const Value source : sources_of(gemm->weights)) {
        const auto [entry, is_new] = originals.try_emplace(source);
        if (is_new) entry->second = find_original(graph, source, tables);
        if (entry->second) gemm->weights = inline_map(gemm->weights, source, *entry->second);
      }
    }
  });
}

}  // namespace webkiln
