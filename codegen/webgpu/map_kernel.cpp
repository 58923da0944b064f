#include "codegen/webgpu/map_kernel.h"

#include "codegen/gpu/shader_form.h"
#include "codegen/gpu/split_reductions.h"
#include "codegen/webgpu/row_kernel.h"
#include "codegen/webgpu/shader.h"
#include "transpiler/support/error.h"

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

/// What the threads of a nest run over.
Shape units_of(const LoopNest& nest) {
  return goes_by_quad(nest) ? replaced(nest.shape, nest.shape.size() - 1, ceil_div(nest.shape.back(), 4)) : nest.shape;
}

Expr element_of_unit(code::FunctionBuilder& f, const LoopNest& nest, const Dim& unit) {
  const Shape units = units_of(nest);
  Index at = unflatten(unit, units);
  for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], units[axis]);
  if (goes_by_quad(nest)) at.back() = at.back() * 4 + f.lane();
  return at_indices(nest.body, as_exprs(at));
}

Launch thread_launch(const Graph& graph, const Node& node, const LoopNest& nest, const Destination& to) {
  const bool by_quad = goes_by_quad(nest);
  const Dim count = element_count(units_of(nest));
  Shader shader(graph, to.value, {.stores_quads = by_quad, .reads_ahead = true, .start = to.start});
  const auto build = [&](code::FunctionBuilder& f) {
    const Dim unit = f.index_argument("unit", count);
    shader.store(f, unit * (by_quad ? 4 : 1), element_of_unit(f, nest, unit));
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

std::optional<Launch> map_launch_into_both(const Graph& graph, const std::array<Node, 2>& maps,
                                           const std::array<Destination, 2>& to) {
  std::vector<LoopNest> nests;
  for (std::size_t i = 0; i < maps.size(); ++i) {
    LoopNest& nest = nests.emplace_back(shader_nest(graph, maps[i]));
    if (graph[to[i].value].dtype != DType::Float32 || contains(nest.body, Op::Reduce) || !goes_by_quad(nest) ||
        !exact_div(to[i].start, 4)) {
      return std::nullopt;
    }
    nest.body = straightened(nest.body);
  }
  const Dim count = element_count(units_of(nests[0]));
  // Reading both destinations stands for their bindings.
  const Expr both = maps[0].as<Map>()->body + maps[1].as<Map>()->body + graph.load_flat(to[0].value, to[0].start) +
                    graph.load_flat(to[1].value, to[1].start);
  if (count != element_count(units_of(nests[1])) || input_bindings(graph, {Map{both}}) > kMostKernelInputs + 1)
    return std::nullopt;

  Shader shader(graph, to[1].value,
                {.stores_quads = true, .reads_ahead = true, .start = to[1].start, .writes_first_input = true});
  const code::Formula first = shader.writer().operand(to[0].value);
  shader.declare(text("fn store_first(at: i32, quad: vec4f) {{ {}[at >> 2] = quad; }}\n", WgslPrinter().print(first)));
  const auto build = [&](code::FunctionBuilder& f) {
    const Dim unit = f.index_argument("unit", count);
    const code::Formula quad = f.vector(element_of_unit(f, nests[0], unit));
    shader.store(f, unit * 4, element_of_unit(f, nests[1], unit));
    f.add({code::Invoke{code::call("store_first", code::kNothing, {f.scalar(to[0].start + unit * 4), quad})}});
  };
  return shader.finish_by_unit(KernelKind::Map, count, cost_of(graph, maps[0]) + cost_of(graph, maps[1]),
                               [&] { return shader.statements(build); });
}

bool map_stores_quads(const Graph& graph, const Node& node) {
  const LoopNest nest = shader_nest(graph, node);
  const std::optional<Shape> rows = shared_rows_shape(nest);
  return rows ? exact_div(rows->back(), 4) && !has_overlong_rows(nest) : goes_by_quad(nest);
}

}  // namespace webkiln
