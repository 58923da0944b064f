#include "codegen/gpu/shader_form.h"
#include "codegen/webgl/fragment.h"
#include "codegen/webgl/kernels.h"

namespace webkiln {
namespace {

/// Spare lanes, and passes that were moved out of a Branch, read whatever a texture holds. That must not run a loop on.
Expr with_bounded_loops(const Expr& body) {
  return rewrite(body, [](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Reduce || !contains(expr.operand(1), Op::Load)) return std::nullopt;
    return with_operands(expr, {expr.operand(0), min(expr.operand(1), extent_of(expr))});
  });
}

/// True if a loop reads memory that lies far apart for neighbours along `axis`. Lanes then serve better within the
/// loop.
bool reduces_across(const Expr& body, int axis) {
  const auto strides_apart = [axis](const Expr& expr) {
    if (expr.op() != Op::Load || expr.operand(0).op() != Op::Index) return false;
    const std::optional<Dim> stride = stride_along(expr.operand(0)->dim, axis);
    return stride && *stride != 0 && *stride != 1;
  };
  return any_of(body, [&](const Expr& expr) { return expr.op() == Op::Reduce && any_of(expr, strides_apart); });
}

}  // namespace

Launch map_fragment(const Graph& graph, const Node& map) {
  LoopNest nest = shader_nest(graph, map);
  const Expr body = with_bounded_loops(nest.body);
  Shape& shape = nest.shape;
  Fragment fragment(graph, map.outputs[0]);
  code::FunctionBuilder& f = fragment.main();
  const auto position = [&](const Dim& offset) {
    Index at = unflatten(offset, shape);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], shape[axis]);
    return at;
  };

  const bool texels_stay_in_rows = shape.size() == 1 || exact_div(shape.back(), kTexelLanes);
  if (texels_stay_in_rows && !reduces_across(body, static_cast<int>(shape.size()) - 1)) {
    shape.back() = ceil_div(shape.back(), kTexelLanes);
    Index at = position(fragment.texel());
    at.back() = at.back() * kTexelLanes + f.lane();
    fragment.store_vector(at_indices(body, as_exprs(at)));
  } else {
    fragment.store_each([&](const Dim& offset) { return at_indices(body, as_exprs(position(offset))); });
  }
  return fragment.finish(KernelKind::Map, cost_of(graph, map));
}

}  // namespace webkiln
