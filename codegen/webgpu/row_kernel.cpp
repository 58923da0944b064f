#include "codegen/webgpu/row_kernel.h"

#include <algorithm>
#include <bit>

#include "codegen/webgpu/shader.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

constexpr int kMostThreads = 256;
constexpr int kFewestThreads = 64;
/// Below this length, threads do better to repeat a reduction than to meet over it.
constexpr double kShortestShared = 32;
/// About as many threads as keep a large GPU busy.
constexpr double kBusyThreads = 65536;

/// Directly nested reductions of one kind, such as a pool's over height and width, as one.
struct Fold {
  std::vector<int> axes;
  Shape extents;
  Expr element;
  Expr count;

  [[nodiscard]] Dim length() const { return element_count(extents); }
  [[nodiscard]] Expr at(const Dim& position) const {
    const Index index = unflatten(position, extents);
    Expr placed = element;
    for (std::size_t i = 0; i < axes.size(); ++i) placed = with_axis(placed, axes[i], index[i]);
    return placed;
  }
};

Fold fold_of(const Expr& reduce) {
  const auto is_whole = [](const Expr& expr) { return same(expr.operand(1), extent_of(expr)); };
  Fold fold{.element = reduce, .count = reduce.operand(1)};
  do {
    fold.axes.push_back(fold.element->dim.as_atom()->id);
    fold.extents.push_back(extent_of(fold.element));
    fold.element = Expr(fold.element.operand(0));
  } while (is_whole(reduce) && fold.element.op() == Op::Reduce && fold.element->combine == reduce->combine &&
           is_whole(fold.element));
  // A count that comes from data may be anything on the side of a Branch that is not taken.
  fold.count = is_whole(reduce) ? Expr(fold.length()) : min(fold.count, fold.length());
  return fold;
}

/// True if consecutive steps of the fold read neighbouring elements of something.
bool walks_along_memory(const Fold& fold) {
  return any_of(fold.element, [&](const Expr& expr) {
    return expr.op() == Op::Load && expr.operand(0).op() == Op::Index &&
           stride_along(expr.operand(0)->dim, fold.axes.back()) == Dim(1);
  });
}

/// The reductions that depend on neither the axis along the row nor another reduction's axis, inner ones first.
std::vector<Expr> shared_reductions(const Expr& body, int row_axis) {
  const ExprMap<std::set<int>> axes = free_axes_by_node(body);
  const auto is_private = [&](int axis) { return axis == row_axis || axis >= kFirstCanonicalAxis; };
  std::vector<Expr> shared;
  walk(body, [&](const Expr& expr) {
    if (expr.op() == Op::Reduce && std::ranges::none_of(axes.at(expr), is_private)) shared.push_back(expr);
  });
  return shared;
}

/// How threads share out the rows of a shape.
struct RowPlan {
  /// It ends in 1 where each output counts as a row.
  Shape shape;
  /// The threads of a row, and of a workgroup.
  int members = 1;
  int threads = 1;
  /// Whether a row's threads are neighbours. If not, neighbours have different rows and read side by side.
  bool is_adjacent = true;
  double groups = 0;
  /// How often each thread reads for its part of the longest reduction.
  double reads = 0;
};

std::optional<RowPlan> plan_rows(const Expr& body, const Shape& shape) {
  const std::vector<Expr> shared = shared_reductions(body, static_cast<int>(shape.size()) - 1);
  if (shared.empty()) return std::nullopt;
  const Fold longest =
      fold_of(std::ranges::max(shared, {}, [](const Expr& reduce) { return estimate(fold_of(reduce).length()); }));
  const double length = estimate(longest.length());
  const double rows = estimate(element_count({shape.begin(), shape.end() - 1}));
  RowPlan plan{.shape = shape, .is_adjacent = shape.back() != 1 || walks_along_memory(longest)};
  if ((length < kShortestShared && longest.length().is_constant()) || (!plan.is_adjacent && rows >= kBusyThreads))
    return std::nullopt;
  // A quad for each thread if rows are few, and four if they are many.
  const double useful = std::max(length, estimate(shape.back())) / (rows * length >= kBusyThreads * 16 ? 16 : 4);
  const double most = plan.is_adjacent || rows < 8 ? kMostThreads : kMostThreads / 8;
  plan.members = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(useful, 2.0, most))));
  plan.threads = plan.is_adjacent ? std::max(plan.members, kFewestThreads) : kMostThreads;
  plan.groups = rows * plan.members / plan.threads;
  plan.reads = length / plan.members / (walks_along_memory(longest) ? 4 : 1);
  return plan;
}

std::optional<RowPlan> plan_for(const LoopNest& nest) {
  // Each reduction has its own workgroup memory, of which there is 16 KiB.
  constexpr std::size_t kMostReductions = 16;
  if (shared_reductions(nest.body, -1).size() > kMostReductions) return std::nullopt;
  if (auto plan = plan_rows(nest.body, nest.shape)) return plan;
  Shape singles = nest.shape;
  singles.emplace_back(1);
  return plan_rows(nest.body, singles);
}

class RowWriter {
 public:
  RowWriter(const Graph& graph, const Destination& to, RowPlan plan)
      : plan_(std::move(plan)),
        by_quad_(exact_div(plan_.shape.back(), 4).has_value()),
        shader_(graph, to.value, {.stores_quads = by_quad_, .reads_ahead = true, .start = to.start}) {}

  Launch write(const Expr& body, const Dim& cost) {
    const Dim rows = element_count(outer());
    const std::string main =
        fill_template("templates/webgpu/rows.wgsl",
                      {{"stride", std::to_string(stride())},
                       {"members", std::to_string(plan_.members)},
                       {"group_rows", std::to_string(group_rows())},
                       {"row_stride", std::to_string(plan_.is_adjacent ? plan_.members : 1)},
                       {"last_row", shader_.number(rows - 1)},
                       {"body", shader_.statements([&](FunctionBuilder& f) { compute_row(f, body); })}});
    return shader_.finish(KernelKind::Reduce, main, plan_.threads,
                          ceil_div(rows, group_rows()) * min(plan_.shape.back(), 1), cost);
  }

 private:
  /// The template's numbers of a thread: in its workgroup, and among those of its row.
  struct Thread {
    Formula in_group;
    Formula in_row;
  };

  [[nodiscard]] Shape outer() const { return {plan_.shape.begin(), plan_.shape.end() - 1}; }
  [[nodiscard]] int group_rows() const { return plan_.threads / plan_.members; }
  [[nodiscard]] int stride() const { return plan_.is_adjacent ? 1 : group_rows(); }

  void compute_row(FunctionBuilder& f, Expr body) {
    const Thread thread = {f.argument("thread", {DType::UInt32}), f.argument("member", {DType::UInt32})};
    const Formula line = f.argument("line", code::kInt);
    const Formula row_number = f.argument("row", code::kInt);
    const Shape extents = outer();
    const Dim& length = plan_.shape.back();
    const int row_axis = static_cast<int>(extents.size());
    const Dim row = f.index(row_number, element_count(extents));
    Index at = unflatten(row, extents);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], extents[axis]);
    body = at_indices(body, as_exprs(at));

    for (auto shared = shared_reductions(body, row_axis); !shared.empty(); shared = shared_reductions(body, row_axis))
      body = replace(body, shared.front(), reduce_together(f, thread, shared.front()));

    f.when(not_equal(line, row_number), [&] { f.add({code::Return{}}); });
    const int lanes = by_quad_ ? 4 : 1;
    share_out(f, thread, floor_div(length, lanes), floor_div(length, lanes), [&](const Dim& unit) {
      const Dim first = unit * lanes;
      shader_.store(f, row * length + first, with_axis(body, row_axis, by_quad_ ? first + f.lane() : first));
    });
  }

  /// A loop in which a row's threads take turns at the first `count` positions.
  void share_out(FunctionBuilder& f, const Thread& thread, const Expr& count, const Dim& extent,
                 const FunctionBuilder::LoopBody& body) const {
    f.closed_loop("at", conversion(Op::Cast, DType::Int32, thread.in_row), f.scalar(count), plan_.members, extent,
                  body);
  }

  Expr reduce_together(FunctionBuilder& f, const Thread& thread, const Expr& reduce) {
    const Fold fold = fold_of(reduce);
    const code::Type type = {reduce.type()};
    const Op combine = reduce->combine;
    const bool by_quad =
        same(fold.count, fold.length()) && exact_div(fold.extents.back(), 4).has_value() && walks_along_memory(fold);
    const auto lower = [&](const Expr& expr) { return by_quad ? f.vector(expr) : f.scalar(expr); };

    const std::string name = text("total{}", reductions_++);
    const Formula part = f.let_mutable(lower(identity_of(combine, type.element)), name + "_part");
    const Dim extent = floor_div(fold.length(), by_quad ? 4 : 1);
    share_out(f, thread, by_quad ? Expr(extent) : fold.count, extent,
              [&](const Dim& at) { f.accumulate(combine, part, lower(fold.at(by_quad ? at * 4 + f.lane() : at))); });
    const Formula own = by_quad ? Formula{type, code::FoldLanes{combine}, {part}} : part;
    const auto variable = [&](const char* letter) { return Formula{type, code::Variable{.name = letter}}; };
    shader_.declare(fill_template("templates/webgpu/row_reduce.wgsl",
                                  {{"function", "meet_" + name},
                                   {"type", wgsl_type(type)},
                                   {"threads", std::to_string(plan_.threads)},
                                   {"members", std::to_string(plan_.members)},
                                   {"stride", std::to_string(stride())},
                                   {"combine", WgslPrinter().print(combined(combine, variable("a"), variable("b")))}}));
    return f.local(f.let(call("meet_" + name, type, {thread.in_group, thread.in_row, own}), name));
  }

  RowPlan plan_;
  bool by_quad_;
  Shader shader_;
  int reductions_ = 0;
};

}  // namespace

std::optional<Launch> row_launch(const Graph& graph, const Node& node, const LoopNest& nest, const Destination& to) {
  const std::optional<RowPlan> plan = plan_for(nest);
  if (!plan) return std::nullopt;
  return RowWriter(graph, to, *plan).write(nest.body, cost_of(graph, node));
}

std::optional<Shape> shared_rows_shape(const LoopNest& nest) {
  const std::optional<RowPlan> plan = plan_for(nest);
  return plan ? std::optional(plan->shape) : std::nullopt;
}

bool has_overlong_rows(const LoopNest& nest) {
  constexpr double kFewGroups = 128;
  constexpr double kMostReads = 48;
  const std::optional<RowPlan> plan = plan_for(nest);
  return plan && plan->groups < kFewGroups && plan->reads > kMostReads;
}

}  // namespace webkiln
