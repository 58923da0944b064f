#include "codegen/webgpu/row_kernel.h"

#include <algorithm>
#include <bit>

#include "codegen/webgpu/shared_reductions.h"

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
  const Fold longest(std::ranges::max(shared, {}, [](const Expr& reduce) { return estimate(Fold(reduce).length()); }));
  const double length = estimate(longest.length());
  const double rows = estimate(element_count({shape.begin(), shape.end() - 1}));
  RowPlan plan{.shape = shape, .is_adjacent = shape.back() != 1 || longest.walks_along_memory()};
  if ((length < kShortestShared && longest.length().is_constant()) || (!plan.is_adjacent && rows >= kBusyThreads))
    return std::nullopt;
  // A quad for each thread if rows are few, and four if they are many.
  const double useful = std::max(length, estimate(shape.back())) / (rows * length >= kBusyThreads * 16 ? 16 : 4);
  const double most = plan.is_adjacent || rows < 8 ? kMostThreads : kMostThreads / 8;
  plan.members = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(useful, 2.0, most))));
  plan.threads = plan.is_adjacent ? std::max(plan.members, kFewestThreads) : kMostThreads;
  plan.groups = rows * plan.members / plan.threads;
  plan.reads = length / plan.members / (longest.walks_along_memory() ? 4 : 1);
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
  RowWriter(const Graph& graph, const std::vector<StoredNest>& maps, RowPlan plan)
      : maps_(maps),
        plan_(std::move(plan)),
        by_quad_(exact_div(plan_.shape.back(), 4).has_value()),
        shader_(graph, maps.back().to.value, {.stores_quads = by_quad_, .reads_ahead = true}) {
    for (const StoredNest& map : maps) shader_.writer().add_output(map.to.value);
  }

  Launch write(const Dim& cost) {
    const Dim rows = element_count(outer());
    const std::string main = fill_template("templates/webgpu/rows.wgsl",
                                           {{"stride", std::to_string(stride())},
                                            {"members", std::to_string(plan_.members)},
                                            {"group_rows", std::to_string(group_rows())},
                                            {"row_stride", std::to_string(plan_.is_adjacent ? plan_.members : 1)},
                                            {"last_row", shader_.number(rows - 1)},
                                            {"body", shader_.statements([&](FunctionBuilder& f) { compute_row(f); })}});
    return shader_.finish(KernelKind::Reduce, main, plan_.threads,
                          ceil_div(rows, group_rows()) * min(plan_.shape.back(), 1), cost);
  }

 private:
  [[nodiscard]] Shape outer() const { return {plan_.shape.begin(), plan_.shape.end() - 1}; }
  [[nodiscard]] int group_rows() const { return plan_.threads / plan_.members; }
  [[nodiscard]] int stride() const { return plan_.is_adjacent ? 1 : group_rows(); }

  void compute_row(FunctionBuilder& f) {
    RowThreads threads(shader_, f, {.threads = plan_.threads, .members = plan_.members, .stride = stride()});
    const Formula line = f.argument("line", code::kInt);
    const Formula row_number = f.argument("row", code::kInt);
    const Shape extents = outer();
    const Dim& length = plan_.shape.back();
    const int row_axis = static_cast<int>(extents.size());
    const Dim row = f.index(row_number, element_count(extents));
    Index at = unflatten(row, extents);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = f.opaque(at[axis], extents[axis]);
    std::vector<Expr> bodies;
    for (const StoredNest& map : maps_) bodies.push_back(at_indices(map.nest.body, as_exprs(at)));
    replace_shared_reductions(bodies, row_axis, [&](const Expr& reduce) { return threads.reduce(reduce); });

    f.when(not_equal(line, row_number), [&] { f.add({code::Return{}}); });
    const int lanes = by_quad_ ? 4 : 1;
    threads.share_out(floor_div(length, lanes), floor_div(length, lanes), [&](const Dim& unit) {
      const Dim first = unit * lanes;
      for (std::size_t i = 0; i < bodies.size(); ++i) {
        shader_.store(f, maps_[i].to, row * length + first,
                      with_axis(bodies[i], row_axis, by_quad_ ? first + f.lane() : first));
      }
    });
  }

  const std::vector<StoredNest>& maps_;
  RowPlan plan_;
  bool by_quad_;
  Shader shader_;
};

}  // namespace

std::optional<Launch> row_launch(const Graph& graph, const std::vector<StoredNest>& maps, const Dim& cost) {
  const std::optional<RowPlan> plan = plan_for(maps.back().nest);
  if (!plan) return std::nullopt;
  return RowWriter(graph, maps, *plan).write(cost);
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
