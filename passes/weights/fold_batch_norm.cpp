#include "passes/weights/fold_batch_norm.h"

#include <algorithm>
#include <cmath>

#include "passes/analysis.h"
#include "passes/weights/share_tables.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// The epilogue is `rest` applied to accumulator * scale + bias.
struct Affine {
  Expr scale;
  Expr bias;
  Expr rest;
};

/// `extents` are the batches, 1, and the columns.
Affine peel(const Graph& graph, Affine affine, bool may_scale, const std::vector<std::int64_t>& extents) {
  while (const auto user = only_user_of_accumulator(affine.rest)) {
    if ((*user)->operands.size() != 2) break;
    const Op op = user->op();
    const bool on_left = user->operand(0).op() == Op::Accumulator;
    const Expr& other = user->operand(on_left ? 1 : 0);
    const bool shifts = op == Op::Add || (op == Op::Sub && on_left);
    const bool scales = may_scale && (op == Op::Mul || (op == Op::Div && on_left));
    const std::set<int> axes = free_axes(other);
    if ((!shifts && !scales) || !is_constant_expr(graph, other) || axes.contains(kRowAxis)) break;
    if (extents[0] == 1 && axes.contains(kBatchAxis)) break;
    // Under a Branch the constant need not exist for every column.
    if (any_of(affine.rest, [](const Expr& x) { return x.op() == Op::Branch && contains(x, Op::Accumulator); })) break;
    // A sum of whole numbers is exact. With the scale in the weights, some sums would round to the next code.
    const auto rounds_it = [&](const Expr& x) { return x.op() == Op::Round && same(x.operand(0), *user); };
    if (op == Op::Mul && any_of(affine.rest, rounds_it)) break;
    if (scales) {
      const Expr scale = binary(op, affine.scale, other);
      const Tensor values = evaluate_constant(graph, scale, extents, DType::Float32);
      if (!std::ranges::all_of(values.elements<float>(), [](float x) { return std::isfinite(x); })) break;
      affine.scale = scale;
    }
    affine.bias = binary(op, affine.bias, other);
    affine.rest = replace(affine.rest, *user, accumulator());
  }
  return affine;
}

void fold_into_gemm(Graph& graph, Node& node, Gemm& gemm, const std::set<Value>& tables) {
  if (!gemm.columns.is_constant() || gemm.packed || gemm.encoding) return;
  const std::int64_t columns = gemm.columns.constant();
  const std::int64_t batches = gemm.batches.is_constant() ? gemm.batches.constant() : 1;
  const Index at = axes_of({batches, 1, columns});
  const Expr bias = node.inputs.size() > 1 ? graph.load(node.inputs[1], Index{at[0], at[2]}) : Expr(0.0);
  // Scaling a table that a Map reads too would make two of it.
  const bool may_scale = is_constant_expr(graph, gemm.weights) &&
                         std::ranges::none_of(sources_of(gemm.weights), [&](Value x) { return tables.contains(x); });
  const Affine affine = peel(graph, {1.0, bias, gemm.epilogue}, may_scale, {batches, 1, columns});
  if (same(affine.rest, gemm.epilogue)) return;

  Node folded = node;
  Gemm& result = *folded.as<Gemm>();
  result.epilogue = affine.rest;
  Expr scale = affine.scale;
  if (!constant_value(scale)) {
    scale = graph.load(graph.new_constant(evaluate_constant(graph, scale, {batches, 1, columns}, DType::Float32)), at);
  }
  result.weights = gemm.weights * scale;
  if (constant_value(affine.bias) != 0) {
    const std::int64_t width = (columns + kPanelWidth - 1) / kPanelWidth * kPanelWidth;
    const Index padded = axes_of({batches, width});
    const Expr body = branch(less(padded[1], columns), at_indices(affine.bias, {padded[0], 0, padded[1]}), 0.0);
    folded.inputs = {node.inputs[0],
                     graph.new_constant(evaluate_constant(graph, body, {batches, width}, DType::Float32))};
  }
  if (values_read(folded).size() <= kMostKernelInputs) node = std::move(folded);
}

void fold_into_depthwise(Graph& graph, Node& node, Depthwise& depthwise, const std::map<Value, Expr>& bodies) {
  const auto constant_body = [&](Value value) -> std::optional<Expr> {
    if (graph[value].constant) return graph.load(value, axes_of(graph[value].shape));
    const auto body = bodies.find(value);
    return body != bodies.end() && is_constant_expr(graph, body->second) ? std::optional(body->second) : std::nullopt;
  };
  const auto filter = constant_body(node.inputs[1]);
  const auto bias = constant_body(node.inputs[2]);
  const auto taps = static_shape(graph[node.inputs[1]].shape);
  if (!filter || !bias || !taps) return;
  const std::int64_t channels = taps->back();
  const Affine affine = peel(graph, {1.0, at_indices(*bias, {Dim::axis(kColumnAxis, channels)}), depthwise.epilogue},
                             true, {1, 1, channels});
  depthwise.epilogue = affine.rest;
  // The channel is axis 2 of both the filter and the epilogue.
  node.inputs[1] = graph.new_constant(evaluate_constant(graph, *filter * affine.scale, *taps, DType::Float32));
  node.inputs[2] =
      graph.new_constant(evaluate_constant(graph, affine.bias, {1, 1, channels}, DType::Float32).reshaped({channels}));
}

}  // namespace

void fold_batch_norm(Graph& graph) {
  const std::map<Value, Expr> bodies = map_bodies(graph);
  const std::set<Value> tables = tables_of_maps(graph);
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      if (auto* gemm = node.as<Gemm>()) {
        fold_into_gemm(graph, node, *gemm, tables);
      } else if (auto* depthwise = node.as<Depthwise>()) {
        fold_into_depthwise(graph, node, *depthwise, bodies);
      }
    }
  });
}

}  // namespace webkiln
