#include "passes/fusion/merge_projections.h"

#include <algorithm>
#include <utility>

#include "passes/analysis.h"
#include "passes/weights/quantized_form.h"
#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

bool is_projection(const Graph& graph, const Node& node) {
  const auto* gemm = node.as<Gemm>();
  return gemm != nullptr && gemm->batches == 1 && !gemm->patches && !gemm->packed && !gemm->encoding &&
         gemm->epilogue.op() == Op::Accumulator && gemm->depth.is_constant() && gemm->columns.is_constant() &&
         gemm->columns.constant() % kPanelWidth == 0 && is_constant_expr(graph, gemm->weights);
}

bool has_compressed_weights(const Graph& graph, const Gemm& gemm) {
  return is_compressed(graph, gemm.weights, (gemm.depth * gemm.columns).constant());
}

/// `parts` define the attention's three inputs. On success the first computes all three.
void merge(Graph& graph, Node& reader, const std::array<Node*, 3>& parts) {
  Gemm merged = *parts[0]->as<Gemm>();
  merged.columns = 0;
  for (const Node* part : parts) {
    const Gemm& gemm = *part->as<Gemm>();
    if (part->inputs[0] != parts[0]->inputs[0] || gemm.input != merged.input || gemm.rows != merged.rows ||
        gemm.depth != merged.depth || gemm.may_round_input != merged.may_round_input) {
      return;
    }
    merged.columns = merged.columns + gemm.columns;
  }
  merged.output.row_stride = merged.columns;

  Attention attention = *reader.as<Attention>();
  const std::array<Matrices*, 3> operands = {&attention.query, &attention.key, &attention.value};
  const std::array<Shape, 3> extents = {Shape{attention.batches, attention.queries, attention.depth},
                                        Shape{attention.batches, attention.keys, attention.depth},
                                        Shape{attention.batches, attention.keys, attention.value_depth}};
  const Index at = axes_of({1, merged.depth, merged.columns});
  const Dim column = Dim::axis(1, merged.columns);
  Expr bias = 0.0;
  Dim first = merged.columns;
  for (std::size_t i = parts.size(); i-- > 0;) {
    const Gemm& gemm = *parts[i]->as<Gemm>();
    const Dim end = std::exchange(first, first - gemm.columns);
    const Index old = unflatten(offset_in(*operands[i], extents[i]), {gemm.rows, gemm.columns});
    const auto moved = as_matrices(old[0] * merged.columns + first + old[1], extents[i]);
    if (!moved) return;
    *operands[i] = *moved;
    merged.weights = branch(less(at[2], end), at_indices(gemm.weights, {0, at[1], at[2] - first}), merged.weights);
    const Expr shift = parts[i]->inputs.size() > 1 ? graph.load(parts[i]->inputs[1], Index{0, column - first}) : 0.0;
    bias = branch(less(column, end), shift, bias);
  }
  // Compressed parts must pack into one table of their own width.
  if (std::ranges::any_of(parts, [&](const Node* part) { return has_compressed_weights(graph, *part->as<Gemm>()); }) &&
      !(has_compressed_weights(graph, merged) &&
        (as_quantized(graph, merged.weights) || stored_type(graph, merged.weights)))) {
    return;
  }

  const Value output = graph.new_value(DType::Float32, {merged.rows, merged.columns});
  const Value biases =
      graph.new_constant(evaluate_constant(graph, bias, {1, merged.columns.constant()}, DType::Float32));
  Node projection{merged, {parts[0]->inputs[0], biases}, {output}, {}};
  for (const Node* part : parts) add_origins(projection, part->origins);
  *parts[0] = std::move(projection);
  reader.operation = attention;
  reader.inputs = {output, output, output};
}

}  // namespace

void merge_projections(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for_each_region(graph.body, [&](Region& region) {
    std::map<Value, Node*> projections;
    for (Node& node : region.nodes) {
      if (is_projection(graph, node) && readers[node.outputs[0].id] == 1) projections.emplace(node.outputs[0], &node);
      if (node.as<Attention>() == nullptr || std::set(node.inputs.begin(), node.inputs.end()).size() != 3) continue;
      const auto mergeable = [&](Value input) {
        return projections.contains(input) &&
               !any_of(node.as<Attention>()->score, [&](const Expr& expr) { return expr->source == input; });
      };
      if (!std::ranges::all_of(node.inputs, mergeable)) continue;
      const std::array parts = {projections[node.inputs[0]], projections[node.inputs[1]], projections[node.inputs[2]]};
      merge(graph, node, parts);
    }
  });
}

}  // namespace webkiln
