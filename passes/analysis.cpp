#include "passes/analysis.h"

#include <algorithm>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/op_traits.h"

namespace webkiln {
namespace {

bool is_uniform(const Expr& expr) { return free_axes(expr).empty() && !contains(expr, Op::Load); }

bool is_scaled_load(const Expr& expr) {
  switch (expr.op()) {
    case Op::Load: return std::ranges::all_of(expr->operands, [](const Expr& x) { return x.op() == Op::Index; });
    case Op::Cast: return is_scaled_load(expr.operand(0));
    case Op::Mul:
    case Op::Div: return is_uniform(expr.operand(1)) && is_scaled_load(expr.operand(0));
    default: return false;
  }
}

}  // namespace

void drop_nodes(Region& region, const std::vector<bool>& dropped) {
  std::vector<Node> kept;
  for (std::size_t at = 0; at < region.nodes.size(); ++at) {
    if (!dropped[at]) kept.push_back(std::move(region.nodes[at]));
  }
  region.nodes = std::move(kept);
}

std::map<Value, Expr> map_bodies(const Graph& graph) {
  std::map<Value, Expr> bodies;
  for_each_node(graph.body, [&](const Node& node) {
    if (const auto* map = node.as<Map>()) bodies.emplace(node.outputs[0], map->body);
  });
  return bodies;
}

bool is_view(const Expr& body) {
  constexpr int kMostNodes = 24;
  if (node_count(body) > kMostNodes) return false;
  // Reshapes and transposes that do not cancel pile up divisions; past some point a copy is cheaper.
  constexpr std::size_t kMostVariables = 400;
  std::size_t variables = 0;
  walk(body, [&](const Expr& expr) { for_each_variable(expr->dim, [&](const Atom&) { ++variables; }); });
  if (variables > kMostVariables) return false;
  if (is_scaled_load(body)) return true;
  return !any_of(body, [](const Expr& expr) {
    return expr.op() == Op::Load || expr.op() == Op::Reduce || traits_of(expr.op()).is_costly;
  });
}

Expr inline_map(const Expr& reader, Value source, const Expr& source_body) {
  return rewrite(reader, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Load || expr->source != source) return std::nullopt;
    return at_indices(source_body, expr->operands);
  });
}

bool reads_in_place(const Graph& graph, const Expr& body, const Shape& shape, Value source) {
  if (element_count(shape) != element_count(graph[source].shape)) return false;
  const Expr own_offset = flatten(axes_of(shape), shape);
  return std::ranges::all_of(loads_of(body), [&](const Expr& load) {
    return load->source != source || same(graph.offset_of(load), own_offset);
  });
}

bool is_constant_expr(const Graph& graph, const Expr& expr) {
  return !has_symbol(expr) && !any_of(expr, [&](const Expr& part) {
    return part.op() == Op::Accumulator || (part.op() == Op::Load && !graph[part->source].constant);
  });
}

bool is_compressed(const Graph& graph, const Expr& weights, std::int64_t count) {
  std::int64_t narrow = 0;
  std::int64_t bytes = 0;
  for (const Value source : sources_of(weights)) {
    const std::int64_t size = element_count(graph[source].shape).constant();
    if (bit_width(graph[source].dtype) < 32) narrow += size;
    bytes += byte_size(graph[source].dtype, size);
  }
  constexpr std::int64_t kNegligibleBytes = 1024;
  constexpr std::int64_t kGrowthBudget = 1 << 20;
  return (narrow * 2 >= count && count * 4 > kNegligibleBytes) || count * 4 > bytes * 2 + kGrowthBudget;
}

std::optional<Matrices> as_matrices(const Expr& offset, const Shape& extents) {
  if (offset.op() != Op::Index) return std::nullopt;
  const auto row_stride = extents[1] == 1 ? extents[2] : stride_along(offset->dim, kRowAxis);
  if (!row_stride || has_axis(*row_stride) || bounds(*row_stride).low < 0) return std::nullopt;
  const Index at = axes_of(extents);
  const Dim base = offset->dim - at[1] * *row_stride - at[2];
  if (has_axis(base, kRowAxis) || has_axis(base, kColumnAxis)) return std::nullopt;
  return Matrices{.offset = base, .row_stride = *row_stride};
}

}  // namespace webkiln
