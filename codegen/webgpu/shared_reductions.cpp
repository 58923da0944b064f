#include "codegen/webgpu/shared_reductions.h"

#include <algorithm>

#include "transpiler/support/error.h"

namespace webkiln {

using code::Formula;

Fold::Fold(const Expr& reduce) : element(reduce), count(reduce.operand(1)) {
  const auto is_whole = [](const Expr& expr) { return same(expr.operand(1), extent_of(expr)); };
  do {
    axes.push_back(element->dim.as_atom()->id);
    extents.push_back(extent_of(element));
    element = Expr(element.operand(0));
  } while (is_whole(reduce) && element.op() == Op::Reduce && element->combine == reduce->combine && is_whole(element));
  // A count that comes from data may be anything on the side of a Branch that is not taken.
  count = is_whole(reduce) ? Expr(length()) : min(count, length());
}

Expr Fold::at(const Dim& position) const {
  const Index index = unflatten(position, extents);
  Expr placed = element;
  for (std::size_t i = 0; i < axes.size(); ++i) placed = with_axis(placed, axes[i], index[i]);
  return placed;
}

bool Fold::walks_along_memory() const {
  return any_of(element, [&](const Expr& expr) {
    return expr.op() == Op::Load && expr.operand(0).op() == Op::Index &&
           stride_along(expr.operand(0)->dim, axes.back()) == Dim(1);
  });
}

std::vector<Expr> shared_reductions(const Expr& body, int row_axis) {
  const ExprMap<std::set<int>> axes = free_axes_by_node(body);
  const auto is_private = [&](int axis) { return axis == row_axis || axis >= kFirstCanonicalAxis; };
  std::vector<Expr> shared;
  walk(body, [&](const Expr& expr) {
    if (expr.op() == Op::Reduce && std::ranges::none_of(axes.at(expr), is_private)) shared.push_back(expr);
  });
  return shared;
}

bool has_only_shared_reductions(const Expr& body, int row_axis) {
  std::size_t count = 0;
  walk(body, [&](const Expr& expr) { count += expr.op() == Op::Reduce ? 1 : 0; });
  return shared_reductions(body, row_axis).size() == count;
}

void replace_shared_reductions(std::vector<Expr>& bodies, int row_axis,
                               const std::function<Expr(const Expr&)>& total_of) {
  for (const Expr& body : bodies) {
    for (auto shared = shared_reductions(body, row_axis); !shared.empty(); shared = shared_reductions(body, row_axis)) {
      const Expr total = total_of(shared.front());
      for (Expr& any : bodies) any = replace(any, shared.front(), total);
    }
  }
}

RowThreads::RowThreads(Shader& shader, code::FunctionBuilder& f, Layout layout)
    : shader_(shader),
      f_(f),
      layout_(layout),
      in_group_(f.argument("thread", {DType::UInt32})),
      in_row_(f.argument("member", {DType::UInt32})) {}

void RowThreads::share_out(const Expr& count, const Dim& extent, const code::FunctionBuilder::LoopBody& body) const {
  f_.closed_loop("at", conversion(Op::Cast, DType::Int32, in_row_), f_.scalar(count), layout_.members, extent, body);
}

Expr RowThreads::reduce(const Expr& reduction) {
  const Fold fold(reduction);
  const code::Type type = {reduction.type()};
  const Op combine = reduction->combine;
  const bool by_quad =
      same(fold.count, fold.length()) && exact_div(fold.extents.back(), 4).has_value() && fold.walks_along_memory();
  const auto lower = [&](const Expr& expr) { return by_quad ? f_.vector(expr) : f_.scalar(expr); };

  const std::string name = text("total{}", reductions_++);
  const Formula part = f_.let_mutable(lower(identity_of(combine, type.element)), name + "_part");
  const Dim extent = floor_div(fold.length(), by_quad ? 4 : 1);
  share_out(by_quad ? Expr(extent) : fold.count, extent,
            [&](const Dim& at) { f_.accumulate(combine, part, lower(fold.at(by_quad ? at * 4 + f_.lane() : at))); });
  const Formula own = by_quad ? Formula{type, code::FoldLanes{combine}, {part}} : part;
  const auto variable = [&](const char* letter) { return Formula{type, code::Variable{.name = letter}}; };
  shader_.declare(fill_template("templates/webgpu/row_reduce.wgsl",
                                {{"function", "meet_" + name},
                                 {"type", wgsl_type(type)},
                                 {"threads", std::to_string(layout_.threads)},
                                 {"members", std::to_string(layout_.members)},
                                 {"stride", std::to_string(layout_.stride)},
                                 {"combine", WgslPrinter().print(combined(combine, variable("a"), variable("b")))}}));
  return f_.local(f_.let(call("meet_" + name, type, {in_group_, in_row_, own}), name));
}

}  // namespace webkiln
