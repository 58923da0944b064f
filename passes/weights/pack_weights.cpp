#include "passes/weights/pack_weights.h"

#include "passes/analysis.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

std::int64_t panel_batches(const Gemm& gemm, const Expr& weights) {
  return free_axes(weights).contains(kBatchAxis) ? gemm.batches.constant() : 1;
}

/// Evaluates `weights`, which changes only every `block` steps of k, into panels.
Value pack(Graph& graph, const Gemm& gemm, const Expr& weights, DType storage, std::int64_t block) {
  const std::vector<std::int64_t> extents = {panel_batches(gemm, weights),
                                             ceil_div(gemm.columns, kPanelWidth).constant(),
                                             ceil_div(gemm.depth, block).constant(), kPanelWidth};
  const Index at = axes_of(shape_of(extents));
  const Dim column = at[1] * kPanelWidth + at[3];
  const Expr body = branch(less(column, gemm.columns), at_indices(weights, {at[0], at[2] * block, column}),
                           integer_constant(weights.type(), 0));
  return graph.new_constant(deferred_constant(graph, body, extents, storage));
}

/// Reads panels [batches, panels, ceil(depth / block), kPanelWidth] at a Gemm's own weight axes.
Expr load_panels(const Graph& graph, Value panels, const Gemm& gemm, std::int64_t block = 1) {
  const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});
  return graph.load(panels,
                    Index{at[0], floor_div(at[2], kPanelWidth), floor_div(at[1], block), mod(at[2], kPanelWidth)});
}

/// The longest run of k, aligned to its length, over which `expr` stays the same.
std::int64_t block_along_depth(const Expr& expr, std::int64_t depth) {
  if (!free_axes(expr).contains(kRowAxis)) return depth;
  constexpr int kWithinBlock = kColumnAxis + 1;
  for (std::int64_t block = 512; block > 1; block /= 2) {
    const Dim k = Dim::axis(kRowAxis, ceil_div(depth, block)) * block + Dim::axis(kWithinBlock, block);
    if (block < depth && !free_axes(with_axis(expr, kRowAxis, k)).contains(kWithinBlock)) return block;
  }
  return 1;
}

/// Packs each table that the decoding reads. A part that changes only from block to block, such as a scale times a
/// folded batch norm, becomes one table.
Expr pack_decoding(Graph& graph, const Gemm& gemm, const Expr& expr) {
  if (!contains(expr, Op::Load) || !free_axes(expr).contains(kColumnAxis)) return expr;
  const std::int64_t depth = gemm.depth.constant();
  const std::int64_t block = block_along_depth(expr, depth);
  constexpr std::int64_t kShortestFoldedBlock = 32;
  if (expr.op() == Op::Load || block >= std::min(depth, kShortestFoldedBlock)) {
    const DType storage = expr.op() == Op::Load ? graph[expr->source].dtype : expr.type();
    return load_panels(graph, pack(graph, gemm, expr, storage, block), gemm, block);
  }
  if (expr.op() == Op::Branch) return expr;
  std::vector<Expr> operands;
  for (const Expr& operand : expr->operands) operands.push_back(pack_decoding(graph, gemm, operand));
  return with_operands(expr, operands);
}

void pack_gemm(Graph& graph, Gemm& gemm) {
  if (gemm.packed || !gemm.depth.is_constant() || !gemm.columns.is_constant() ||
      !is_constant_expr(graph, gemm.weights)) {
    return;
  }
  if (free_axes(gemm.weights).contains(kBatchAxis) && !gemm.batches.is_constant()) return;
  const Dim count = gemm.depth * gemm.columns * panel_batches(gemm, gemm.weights);
  if (!is_compressed(graph, gemm.weights, count.constant())) {
    gemm.packed = pack(graph, gemm, gemm.weights, DType::Float32, 1);
    gemm.weights = load_panels(graph, *gemm.packed, gemm);
  } else if (any_of(gemm.weights,
                    [&](const Expr& x) { return x.op() == Op::Load && bit_width(graph[x->source].dtype) < 32; })) {
    gemm.weights = pack_decoding(graph, gemm, gemm.weights);
  }
}

/// Where a table is both an embedding and, transposed, a Gemm's weights, lets the embedding read the panels.
void share_tied_table(const Graph& graph, const Gemm& gemm, const Expr& unpacked, std::map<Value, Expr>& tables) {
  const Index at = axes_of({1, gemm.depth, gemm.columns});
  if (!gemm.packed || unpacked.op() != Op::Load || graph[unpacked->source].shape != Shape{gemm.columns, gemm.depth} ||
      !same(unpacked, graph.load(unpacked->source, Index{at[2], at[1]}))) {
    return;
  }
  const Index entry = axes_of({gemm.columns, gemm.depth});
  tables.emplace(unpacked->source, at_indices(gemm.weights, {0, entry[1], entry[0]}));
}

}  // namespace

void pack_weights(Graph& graph) {
  std::map<Value, Expr> tied_tables;
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      if (auto* gemm = node.as<Gemm>()) {
        const Expr unpacked = gemm->weights;
        pack_gemm(graph, *gemm);
        share_tied_table(graph, *gemm, unpacked, tied_tables);
      }
    }
  });
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      auto* map = node.as<Map>();
      if (map == nullptr) continue;
      for (const Value source : values_read(node)) {
        if (const auto table = tied_tables.find(source); table != tied_tables.end()) {
          map->body = inline_map(map->body, source, table->second);
        }
      }
    }
  });
}

}  // namespace webkiln
