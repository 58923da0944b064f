#include "codegen/webgpu/team_kernel.h"

#include <algorithm>
#include <bit>

#include "codegen/webgpu/shader.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr int kMostThreads = 256;
constexpr int kFewestThreads = 64;
/// Below this length, threads do better to repeat a reduction than to meet over it.
constexpr double kShortestShared = 32;
/// About as many threads as keep a large GPU busy.
constexpr double kPlenty = 65536;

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

struct Teams {
  /// A team has one row of this shape. It ends in 1 where each output has a team to itself.
  Shape shape;
  int members = 1;
  int threads = 1;
  /// Whether a team's threads are neighbours. If not, neighbours are in different teams and read side by side.
  bool is_adjacent = true;
  double groups = 0;
  /// How often each thread reads for its part of the longest reduction.
  double laps = 0;
};

std::optional<Teams> plan_teams(const Expr& body, const Shape& shape) {
  const std::vector<Expr> shared = shared_reductions(body, static_cast<int>(shape.size()) - 1);
  if (shared.empty()) return std::nullopt;
  const Fold longest =
      fold_of(std::ranges::max(shared, {}, [](const Expr& reduce) { return estimate(fold_of(reduce).length()); }));
  const double length = estimate(longest.length());
  const double rows = estimate(element_count({shape.begin(), shape.end() - 1}));
  Teams teams{.shape = shape, .is_adjacent = shape.back() != 1 || walks_along_memory(longest)};
  if ((length < kShortestShared && longest.length().is_constant()) || (!teams.is_adjacent && rows >= kPlenty))
    return std::nullopt;
  // A quad for each thread if rows are few, and four if they are many.
  const double useful = std::max(length, estimate(shape.back())) / (rows * length >= kPlenty * 16 ? 16 : 4);
  const double most = teams.is_adjacent || rows < 8 ? kMostThreads : kMostThreads / 8;
  teams.members = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(useful, 2.0, most))));
  teams.threads = teams.is_adjacent ? std::max(teams.members, kFewestThreads) : kMostThreads;
  teams.groups = rows * teams.members / teams.threads;
  teams.laps = length / teams.members / (walks_along_memory(longest) ? 4 : 1);
  return teams;
}

std::optional<Teams> teams_for(const LoopNest& nest) {
  // Each reduction has its own workgroup memory, of which there is 16 KiB.
  constexpr std::size_t kMostReductions = 16;
  if (shared_reductions(nest.body, -1).size() > kMostReductions) return std::nullopt;
  if (auto teams = plan_teams(nest.body, nest.shape)) return teams;
  Shape singles = nest.shape;
  singles.emplace_back(1);
  return plan_teams(nest.body, singles);
}

class TeamWriter {
 public:
  TeamWriter(const Graph& graph, const Node& node, Teams teams)
      : teams_(std::move(teams)),
        by_quad_(exact_div(teams_.shape.back(), 4).has_value()),
        shader_(graph, node.outputs[0], {.stores_quads = by_quad_, .reads_ahead = true}),
        printer_(shader_.printer()) {}

  Launch write(Expr body, const Dim& cost) {
    const Shape outer(teams_.shape.begin(), teams_.shape.end() - 1);
    const Dim rows = element_count(outer);
    const Dim& length = teams_.shape.back();
    const int row_axis = static_cast<int>(outer.size());
    printer_.line(text("let member = thread / {} % {};", stride(), teams_.members));
    printer_.line(text("let team = group * {0} + i32(thread / {1} % {0});", team_count(),
                       teams_.is_adjacent ? teams_.members : 1));
    // A team without a row repeats the last one, since it must still come to the barriers.
    printer_.line(text("let row = min(team, {});", shader_.number(rows - 1)));
    const Dim row = printer_.variable("row", rows);
    Index at = unflatten(row, outer);
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = printer_.opaque(at[axis], outer[axis]);
    body = at_indices(body, as_exprs(at));

    for (auto shared = shared_reductions(body, row_axis); !shared.empty(); shared = shared_reductions(body, row_axis))
      body = replace(body, shared.front(), reduce_together(shared.front()));

    printer_.line("if (team != row) { return; }");
    const int lanes = by_quad_ ? 4 : 1;
    share_out(floor_div(length, lanes), floor_div(length, lanes), [&](const Dim& unit) {
      const Dim first = unit * lanes;
      shader_.store(row * length + first, with_axis(body, row_axis, by_quad_ ? first + printer_.lane() : first));
    });
    return shader_.finish("reduce", printer_.take(), teams_.threads, ceil_div(rows, team_count()) * min(length, 1),
                          cost);
  }

 private:
  [[nodiscard]] int team_count() const { return teams_.threads / teams_.members; }
  [[nodiscard]] int stride() const { return teams_.is_adjacent ? 1 : team_count(); }

  /// Prints a loop in which the members take turns at the first `count` positions.
  void share_out(const Expr& count, const Dim& extent, const std::function<void(const Dim&)>& body) {
    printer_.block(text("for (var at = i32(member); at < {}; at += {})", printer_.scalar(count), teams_.members),
                   [&] { body(printer_.variable("at", extent)); });
  }

  Expr reduce_together(const Expr& reduce) {
    const Fold fold = fold_of(reduce);
    const DType type = reduce.type();
    const bool is_maximum = reduce->combine == Op::Add || reduce->combine == Op::Max;
    const Op combine = type != DType::Bool ? reduce->combine : (is_maximum ? Op::Or : Op::And);
    const bool by_quad =
        same(fold.count, fold.length()) && exact_div(fold.extents.back(), 4).has_value() && walks_along_memory(fold);
    const auto combined = [&](const std::string& a, const std::string& b, bool is_vector) {
      return printer_.dialect().operation(combine, {type, is_vector}, type, {a, b});
    };
    const auto print = [&](const Expr& expr) { return by_quad ? printer_.vector(expr) : printer_.scalar(expr); };

    const std::string name = text("total{}", reductions_++);
    const std::string part = name + "_part";
    printer_.line(text("var {} = {};", part, print(identity_of(reduce->combine, type))));
    const Dim extent = floor_div(fold.length(), by_quad ? 4 : 1);
    share_out(by_quad ? Expr(extent) : fold.count, extent, [&](const Dim& at) {
      const std::string term = print(fold.at(by_quad ? at * 4 + printer_.lane() : at));
      printer_.line(text("{} = {};", part, combined(part, term, by_quad)));
    });
    const auto pair = [&](char a, char b) { return combined(text("{}.{}", part, a), text("{}.{}", part, b), false); };
    const std::string own = by_quad ? combined("(" + pair('x', 'y') + ")", "(" + pair('z', 'w') + ")", false) : part;
    printer_.line(text("let {0} = meet_{0}(thread, member, {1});", name, own));
    shader_.declare(fill_template("templates/webgpu/team_reduce.wgsl", {{"function", "meet_" + name},
                                                                        {"type", wgsl_type({type})},
                                                                        {"threads", std::to_string(teams_.threads)},
                                                                        {"members", std::to_string(teams_.members)},
                                                                        {"stride", std::to_string(stride())},
                                                                        {"combine", combined("a", "b", false)}}));
    return printer_.local(name, {type});
  }

  Teams teams_;
  bool by_quad_;
  Shader shader_;
  Printer& printer_;
  int reductions_ = 0;
};

}  // namespace

std::optional<Launch> team_launch(const Graph& graph, const Node& node, const LoopNest& nest) {
  const std::optional<Teams> teams = teams_for(nest);
  if (!teams) return std::nullopt;
  return TeamWriter(graph, node, *teams).write(nest.body, cost_of(graph, node));
}

std::optional<Shape> team_shape(const LoopNest& nest) {
  const std::optional<Teams> teams = teams_for(nest);
  return teams ? std::optional(teams->shape) : std::nullopt;
}

bool has_overlong_teams(const LoopNest& nest) {
  constexpr double kFewGroups = 128;
  constexpr double kMostLaps = 48;
  const std::optional<Teams> teams = teams_for(nest);
  return teams && teams->groups < kFewGroups && teams->laps > kMostLaps;
}

}  // namespace webkiln
