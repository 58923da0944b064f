#include "codegen/attention_parts.h"

#include <limits>

namespace webkiln {
namespace {

constexpr std::int64_t kQuad = 4;

}  // namespace

Dim is_decoding(const Graph& graph, const Attention& attention, std::int64_t most_queries) {
  const bool keeps_state = graph.body.parameters.size() > graph.inputs.size();
  const bool may_decode = keeps_state || attention.group > 1 || attention.end_key || attention.queries.is_constant();
  return may_decode && attention.keys != attention.queries ? is_less(attention.queries, most_queries + 1) : 0;
}

void add_when(const Dim& condition, Launch launch, std::vector<Launch>& launches) {
  if (condition == 0) return;
  launch.work = launch.work * condition;
  launch.cost = launch.cost * condition;
  launches.push_back(std::move(launch));
}

Value new_parts(Graph& graph, const Attention& attention, std::int64_t most_queries, const Dim& parts) {
  const Dim width = (ceil_div(attention.value_depth, kQuad) + 1) * kQuad;
  return graph.new_value(DType::Float32, {attention.batches, min(attention.queries, most_queries), parts, width});
}

void add_join(const Target& target, Graph& graph, const Node& node, Value parts, const Dim& condition,
              std::vector<Launch>& launches) {
  const Attention& attention = *node.as<Attention>();
  // With an axis for the heads that lie side by side, what is the same along a head is computed once.
  const Dim abreast = floor_div(attention.output.row_stride, attention.value_depth);
  const Shape shape = {floor_div(attention.batches, abreast), attention.queries, abreast, attention.value_depth};
  const Index at = axes_of(shape);
  const Shape& stored = graph[parts].shape;
  const auto entry = [&](const Dim& part, const Dim& column) {
    return graph.load(parts, Index{at[0] * abreast + at[2], at[1], part, column});
  };
  const auto over_parts = [&](Op combine, const std::function<Expr(const Dim&)>& element) {
    const Dim part = graph.new_axis(stored[2]);
    return reduce(combine, part, element(part), stored[2]);
  };
  const Dim tally = stored[3] - kQuad;
  const Expr peak = over_parts(Op::Max, [&](const Dim& part) { return entry(part, tally); });
  const auto weighted = [&](const Dim& column) {
    return over_parts(Op::Add, [&](const Dim& part) { return exp(entry(part, tally) - peak) * entry(part, column); });
  };
  const Expr total = weighted(tally + 1);
  const Expr unweighted = attention.zero_masked_rows
                              ? Expr(0.0)
                              : select(equal(attention.keys, 0), 0.0, std::numeric_limits<double>::quiet_NaN());
  const Expr body = select(less(0.0, total), weighted(at[3]) * (1 / total), unweighted);

  const Value joined = graph.new_value(graph[node.outputs[0]].dtype, shape);
  for (Launch& launch : target.launches(graph, {Map{body}, {}, {joined}, node.origins})) {
    if (launch.output == joined) launch.output = node.outputs[0];
    add_when(condition, std::move(launch), launches);
  }
}

}  // namespace webkiln
