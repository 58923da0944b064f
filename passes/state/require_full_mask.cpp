#include "passes/state/require_full_mask.h"

#include <map>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// By value, what every element of it is.
using Uniform = std::map<Value, Expr>;

Expr with_known(const Expr& body, const Uniform& known) {
  return rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() == Op::Load && known.contains(expr->source)) return known.at(expr->source);
    const bool counts = expr.op() == Op::Reduce && expr->combine == Op::Add && !is_float(expr.type()) &&
                        free_axes(expr.operand(0)).empty();
    if (counts) return expr.operand(0) * cast(expr.type(), max(expr.operand(1), 0));
    return std::nullopt;
  });
}

void propagate(Region& region, Uniform& known) {
  for (Node& node : region.nodes) {
    for (Region* inner : regions_of(node)) propagate(*inner, known);
    Map* map = node.as<Map>();
    const auto is_known = [&](const Expr& expr) { return expr.op() == Op::Load && known.contains(expr->source); };
    if (map == nullptr || !any_of(map->body, is_known)) continue;
    map->body = with_known(map->body, known);
    if (!free_axes(map->body).empty() || contains(map->body, Op::Load)) continue;
    if (const auto dim = is_float(map->body.type()) ? std::nullopt : to_dim(map->body)) {
      map->body = cast(map->body.type(), *dim);
    }
    known.emplace(node.outputs[0], map->body);
  }
}

}  // namespace

void require_full_mask(Graph& graph, std::size_t input) {
  const Value mask = graph.body.parameters[input];
  const Expr one = cast(graph[mask].dtype, 1);
  Uniform known{{mask, one}};
  propagate(graph.body, known);

  // The Guard comes last, so that warming up on zeros still runs the whole model.
  const Dim& length = graph[mask].shape[1];
  const Dim at = graph.new_axis(length);
  const Expr fault = select(equal(graph.load(mask, Index{0, at}), one), kNoFault, at);
  const Value word = graph.new_value(DType::Int32, {1});
  const std::vector<Origin> origins{{.name = graph.inputs[input].name, .op_type = "Input"}};
  const Guard guard{text("{} must be all ones, but element {{}} is not", graph.inputs[input].name), {}};
  graph.body.nodes.push_back({Map{reduce(Op::Max, at, fault, length)}, {}, {word}, origins});
  graph.body.nodes.push_back({guard, {word}, {}, origins});
}

}  // namespace webkiln
