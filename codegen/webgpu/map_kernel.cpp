#include "codegen/webgpu/map_kernel.h"

#include "codegen/gpu/shader_form.h"
#include "codegen/gpu/split_reductions.h"
#include "codegen/webgpu/row_kernel.h"
#include "codegen/webgpu/shader.h"

namespace webkiln {
namespace {

/// Unrolling stops at about a 5x5 depthwise window.
constexpr int kMostUnrolledNodes = 400;
constexpr std::int64_t kLongestUnrolled = 8;

std::optional<Expr> unrolled_reduction(const Expr& reduce) {
  const Atom& axis = *reduce->dim.as_atom();
  if (!axis.left.is_constant() || !same(reduce.operand(1), axis.left) || axis.left.constant() > kLongestUnrolled ||
      contains(reduce.operand(0), Op::Reduce)) {
    return std::nullopt;
  }
  Expr total = with_axis(reduce.operand(0), axis.id, 0);
  for (int at = 1; at < axis.left.constant(); ++at)
    total = binary(reduce->combine, total, with_axis(reduce.operand(0), axis.id, at));
  return node_count(total) <= kMostUnrolledNodes ? std::optional(total) : std::nullopt;
}

/// Unrolls windows and reads their padding without branching. A thread then waits for memory once, not once a tap.
Expr straightened(const Expr& body) {
  return rewrite(body, [](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() == Op::Reduce) return unrolled_reduction(expr);
    if (expr.op() != Op::Branch || !constant_value(expr.operand(2)) || contains(expr, Op::Reduce)) return std::nullopt;
    return select(expr.operand(0), expr.operand(1), expr.operand(2));
  });
}

/// A flat map may run over its end, since memory comes in whole quads.
bool goes_by_quad(const LoopNest& nest) {
  return exact_div(nest.shape.back(), 4).has_value() ||
         (nest.shape.size() == 1 && nest.shape[0] != 1 && !contains(nest.body, Op::Reduce));
}

Launch thread_launch(const Graph& graph, const Node& node, const LoopNest& nest, const Destination& to) {
  const bool by_quad = goes_by_quad(nest);
  Shape units = nest.shape;
  if (by_quad) units.back() = ceil_div(units.back(), 4);
  const Dim count = element_count(units);

  Shader shader(graph, to.value, {.stores_quads = by_quad, .reads_ahead = true, .start = to.start});
  const auto build = [&](code::FunctionBuilder& f) {
    const Dim unit = f.index_argument("unit", count);
    Index at = unflatten(unit, units);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], units[axis]);
    if (by_quad) at.back() = at.back() * 4 + f.lane();
    shader.store(f, unit * (by_quad ? 4 : 1), at_indices(nest.body, as_exprs(at)));
  };
  return shader.finish_by_unit(KernelKind::Map, count, cost_of(graph, node), [&] { return shader.statements(build); });
}

Launch map_launch(const Graph& graph, const Node& node, LoopNest nest, const Destination& to) {
  if (auto launch = row_launch(graph, node, nest, to)) return std::move(*launch);
  nest.body = straightened(nest.body);
  return thread_launch(graph, node, nest, to);
}

}  // namespace

std::vector<Launch> map_launches(Graph& graph, const Node& node) {
  constexpr double kStepsAPart = 32;
  const LoopNest nest = shader_nest(graph, node);
  if (!has_overlong_rows(nest)) return {map_launch(graph, node, nest, {node.outputs[0]})};
  std::vector<Launch> launches;
  for (const Node& pass : split_reductions(graph, node, kStepsAPart))
    launches.push_back(map_launch(graph, pass, shader_nest(graph, pass), {pass.outputs[0]}));
  return launches;
}

std::optional<Launch> map_launch_into(const Graph& graph, const Node& node, const Destination& to) {
  const LoopNest nest = shader_nest(graph, node);
  if (has_overlong_rows(nest) || (map_stores_quads(graph, node) && !exact_div(to.start, 4))) return std::nullopt;
  return map_launch(graph, node, nest, to);
}

bool map_stores_quads(const Graph& graph, const Node& node) {
  const LoopNest nest = shader_nest(graph, node);
  const std::optional<Shape> rows = shared_rows_shape(nest);
  return rows ? exact_div(rows->back(), 4) && !has_overlong_rows(nest) : goes_by_quad(nest);
}

}  // namespace webkiln
