#include "codegen/webgpu/map_kernel.h"

#include "codegen/gpu/shader_form.h"
#include "codegen/gpu/split_reductions.h"
#include "codegen/webgpu/row_kernel.h"
#include "codegen/webgpu/shared_reductions.h"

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

/// Whether a shader that follows this nest's plan stores quads.
bool stores_quads(const LoopNest& nest) {
  const std::optional<Shape> rows = shared_rows_shape(nest);
  return rows ? exact_div(rows->back(), 4) && !has_overlong_rows(nest) : goes_by_quad(nest);
}

bool can_store(const Graph& graph, const LoopNest& nest, const Destination& to) {
  return stores_quads(nest) ? exact_div(to.start, 4).has_value() : graph[to.value].dtype != DType::Float16;
}

/// The last of the Maps decides how threads share them out.
Launch thread_launch(const Graph& graph, const std::vector<StoredNest>& maps, const Dim& cost) {
  const bool by_quad = goes_by_quad(maps.back().nest);
  Shape units = maps.back().nest.shape;
  if (by_quad) units.back() = ceil_div(units.back(), 4);
  Shader shader(graph, maps.back().to.value, {.stores_quads = by_quad, .reads_ahead = true});
  for (const StoredNest& map : maps) shader.writer().add_output(map.to.value);
  const auto build = [&](code::FunctionBuilder& f) {
    const Dim unit = f.index_argument("unit", element_count(units));
    Index at = unflatten(unit, units);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], units[axis]);
    if (by_quad) at.back() = at.back() * 4 + f.lane();
    for (const auto& [nest, to] : maps)
      shader.store(f, to, unit * (by_quad ? 4 : 1), at_indices(nest.body, as_exprs(at)));
  };
  return shader.finish_by_unit(KernelKind::Map, element_count(units), cost, [&] { return shader.statements(build); });
}

Launch map_launch(const Graph& graph, std::vector<StoredNest> maps, const Dim& cost) {
  if (auto launch = row_launch(graph, maps, cost)) return std::move(*launch);
  for (StoredNest& map : maps) map.nest.body = straightened(map.nest.body);
  return thread_launch(graph, maps, cost);
}

}  // namespace

std::vector<Launch> map_launches(Graph& graph, const Node& node) {
  constexpr double kStepsAPart = 32;
  const LoopNest nest = shader_nest(graph, node);
  if (!has_overlong_rows(nest)) return {map_launch(graph, {{nest, {node.outputs[0]}}}, cost_of(graph, node))};
  std::vector<Launch> launches;
  const auto can_bind = [&](const Node& pass) { return input_bindings(graph, pass) <= kMostKernelInputs; };
  for (const Node& pass : split_reductions(graph, node, kStepsAPart, can_bind))
    launches.push_back(map_launch(graph, {{shader_nest(graph, pass), {pass.outputs[0]}}}, cost_of(graph, pass)));
  return launches;
}

std::optional<Launch> map_launch_into(const Graph& graph, const Node& node, const Destination& to) {
  const LoopNest nest = shader_nest(graph, node);
  if (has_overlong_rows(nest) || !can_store(graph, nest, to)) return std::nullopt;
  return map_launch(graph, {{nest, to}}, cost_of(graph, node));
}

std::optional<Launch> map_launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                           const std::array<Destination, 2>& to) {
  constexpr int kMostRepeatedNodes = 128;
  const Value between = maps[0].outputs[0];
  const Shape& shape = graph[between].shape;
  const Expr& first = maps[0].as<Map>()->body;
  // A thread cannot count on seeing what another has stored, so the second computes the first again.
  const bool is_repeated = sources_of(maps[1].as<Map>()->body).contains(between);
  const Expr second = rewrite(maps[1].as<Map>()->body, [&](const Expr& expr) {
    return expr->source == between ? std::optional(at_indices(first, expr->operands)) : std::nullopt;
  });
  const std::vector<LoopNest> nests = shader_nests(graph, {first, second}, shape);
  const bool is_cheap = node_count(first) <= kMostRepeatedNodes &&
                        has_only_shared_reductions(nests[0].body, static_cast<int>(nests[0].shape.size()) - 1);
  if ((is_repeated ? !is_cheap : contains(first, Op::Reduce)) || has_overlong_rows(nests[1]) ||
      !can_store(graph, nests[1], to[0]) || !can_store(graph, nests[1], to[1])) {
    return std::nullopt;
  }
  // Reading both destinations stands for their bindings.
  const Node all{Map{first + second + graph.load_flat(to[0].value, 0) + graph.load_flat(to[1].value, 0)}};
  if (input_bindings(graph, all) > kMostKernelInputs + 1) return std::nullopt;
  return map_launch(graph, {{nests[0], to[0]}, {nests[1], to[1]}}, cost_of(graph, maps[0]) + cost_of(graph, maps[1]));
}

bool map_stores_quads(const Graph& graph, const Node& node) { return stores_quads(shader_nest(graph, node)); }

}  // namespace webkiln
