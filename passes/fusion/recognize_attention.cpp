#include "passes/fusion/recognize_attention.h"

#include "passes/analysis.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

bool is_dense(const Matrices& matrices, const Shape& extents) {
  return offset_in(matrices, extents) == flatten(axes_of(extents), extents);
}

bool is_plain_product(const Graph& graph, const Node& node) {
  const auto* gemm = node.as<Gemm>();
  return gemm != nullptr && !gemm->patches && node.inputs.size() == 1 && gemm->weights.op() == Op::Load &&
         graph[gemm->weights->source].dtype == DType::Float32 &&
         is_dense(gemm->output, {gemm->batches, gemm->rows, gemm->columns});
}

/// True for select(is_nan(p), 0, p), with which exporters clear the rows that a mask hides completely.
bool clears_nan(const Expr& body) {
  return body.op() == Op::Select && body.operand(0).op() == Op::IsNaN && constant_value(body.operand(1)) == 0 &&
         body.operand(2).op() == Op::Load && same(body.operand(0).operand(0), body.operand(2));
}

class Recognizer {
 public:
  Recognizer(const Graph& graph, Region& region, const std::vector<int>& readers)
      : graph_(graph), nodes_(region.nodes), readers_(readers), absorbed_(nodes_.size()) {}

  std::vector<bool> run() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (is_plain_product(graph_, nodes_[at])) match_products(at);
      if (nodes_[at].as<Map>() != nullptr) match_head_merge(at);
      if (nodes_[at].outputs.size() == 1) positions_[nodes_[at].outputs[0]] = at;
    }
    return absorbed_;
  }

 private:
  /// The position of the node that defines `value`, if only one node reads it.
  [[nodiscard]] std::optional<std::size_t> private_producer(Value value) const {
    const auto found = positions_.find(value);
    return found != positions_.end() && readers_[value.id] == 1 ? std::optional(found->second) : std::nullopt;
  }

  void match_products(std::size_t at) {
    const Gemm& mix = *nodes_[at].as<Gemm>();
    std::vector<std::size_t> chain;
    const auto step_back = [&](Value value) -> const Node* {
      const auto position = private_producer(value);
      if (!position) return nullptr;
      chain.push_back(*position);
      return &nodes_[*position];
    };
    const Node* node = step_back(nodes_[at].inputs[0]);
    const Map* guard = node != nullptr ? node->as<Map>() : nullptr;
    if (guard != nullptr) {
      if (!clears_nan(guard->body)) return;
      const Value source = guard->body.operand(2)->source;
      if (!reads_in_place(graph_, guard->body, graph_[node->outputs[0]].shape, source)) return;
      node = step_back(source);
    }
    if (node == nullptr || node->as<Softmax>() == nullptr || graph_[node->inputs[0]].shape.back() != mix.depth) return;
    node = step_back(node->inputs[0]);
    if (node == nullptr || !is_plain_product(graph_, *node)) return;
    const Gemm& scores = *node->as<Gemm>();
    if (scores.batches != mix.batches || scores.rows != mix.rows || scores.columns != mix.depth ||
        !is_dense(mix.input, {mix.batches, mix.rows, mix.depth}) || mix.epilogue.op() != Op::Accumulator ||
        !scores.depth.is_constant() || !mix.columns.is_constant()) {
      return;
    }
    const Shape key_extents = {mix.batches, mix.depth, scores.depth};
    const Index key_at = axes_of(key_extents);
    const auto key =
        as_matrices(graph_.offset_of(at_indices(scores.weights, {key_at[0], key_at[2], key_at[1]})), key_extents);
    const auto value = as_matrices(graph_.offset_of(mix.weights), {mix.batches, mix.depth, mix.columns});
    if (!key || !value) return;
    Node attention{Attention{.batches = mix.batches,
                             .queries = mix.rows,
                             .keys = mix.depth,
                             .depth = scores.depth,
                             .value_depth = mix.columns,
                             .query = scores.input,
                             .key = *key,
                             .value = *value,
                             .output = mix.output,
                             .score = scores.epilogue,
                             .zero_masked_rows = guard != nullptr},
                   {node->inputs[0], scores.weights->source, mix.weights->source},
                   nodes_[at].outputs,
                   {}};
    if (values_read(attention).size() > kMostKernelInputs) return;
    for (auto position = chain.rbegin(); position != chain.rend(); ++position) {
      add_origins(attention, nodes_[*position].origins);
      absorbed_[*position] = true;
    }
    add_origins(attention, nodes_[at].origins);
    nodes_[at] = std::move(attention);
  }

  void match_head_merge(std::size_t at) {
    const Expr body = nodes_[at].as<Map>()->body;
    const auto position = body.op() == Op::Load ? private_producer(body->source) : std::nullopt;
    auto* attention = position ? nodes_[*position].as<Attention>() : nullptr;
    if (attention == nullptr) return;
    const Shape& from = graph_[body->source].shape;
    const Shape& to = graph_[nodes_[at].outputs[0]].shape;
    const Shape extents = {attention->batches, attention->queries, attention->value_depth};
    if (from.size() < 3 || element_count(from) != element_count(to) || !is_dense(attention->output, extents)) return;
    for (const Dim& heads : {from[from.size() - 3], from[1], attention->batches}) {
      const Dim batch = axes_of(extents)[0];
      const Dim width = heads * extents[2];
      const Matrices merged{.offset = floor_div(batch, heads) * extents[1] * width + mod(batch, heads) * extents[2],
                            .row_stride = width};
      const auto images = exact_div(extents[0], heads);
      if (!images) continue;
      const Shape split = {*images, extents[1], heads, extents[2]};
      const Index i = axes_of(split);
      const Expr read = graph_.offset_of(at_indices(body, as_exprs(unflatten(flatten(i, split), to))));
      if (!same(read, flatten({i[0] * heads + i[2], i[1], i[3]}, extents))) continue;
      attention->output = merged;
      nodes_[*position].outputs = nodes_[at].outputs;
      absorbed_[at] = true;
      return;
    }
  }

  const Graph& graph_;
  std::vector<Node>& nodes_;
  const std::vector<int>& readers_;
  std::vector<bool> absorbed_;
  std::map<Value, std::size_t> positions_;
};

}  // namespace

void recognize_attention(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for_each_region(graph.body, [&](Region& region) { drop_nodes(region, Recognizer(graph, region, readers).run()); });
}

}  // namespace webkiln
