#include "codegen/gpu/split_reductions.h"

#include <algorithm>
#include <utility>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// A pass costs about as much as this many steps of a loop that could have been shared.
constexpr double kMostRepeatedSteps = 64;
constexpr double kLongestLoop = 1024;
/// This many results keep any GPU busy.
constexpr double kEnoughResults = 65536;
/// A reduction of unknown length is cut if it has fewer results than this.
constexpr double kFewResults = 64;
constexpr std::int64_t kPartsOfUnknownLength = 256;

double typical_count(const Shape& shape) {
  double count = 1;
  for (const Dim& extent : shape) count *= std::max(estimate(extent), 1.0);
  return count;
}

/// The passes of the deepest nest of loops.
double typical_steps(const Expr& root) {
  ExprMap<double> steps;
  walk(root, [&](const Expr& expr) {
    double most = 1;
    for (const Expr& operand : expr->operands) most = std::max(most, steps.at(operand));
    steps.emplace(expr, expr.op() == Op::Reduce ? most * estimate(extent_of(expr)) : most);
  });
  return steps.at(root);
}

std::int64_t parts_for(const Expr& reduction, double results, double steps_a_part) {
  const Dim& extent = extent_of(reduction);
  if (!extent.is_constant() && bounds(extent).high > kLongestLoop && results < kFewResults) {
    return kPartsOfUnknownLength;
  }
  const double steps = typical_steps(reduction);
  if (steps <= kLongestLoop) return 1;
  return static_cast<std::int64_t>(
      std::min({steps / steps_a_part, kEnoughResults / results, estimate(extent), kLongestLoop}));
}

class Splitter {
 public:
  Splitter(Graph& graph, const Node& map, double steps_a_part)
      : graph_(graph), origins_(map.origins), steps_a_part_(steps_a_part) {}

  void add_map(Value output, const Expr& body) {
    const Shape& shape = graph_[output].shape;
    ExprMap<Expr> replaced;
    const Expr rest = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
      if (expr.op() != Op::Reduce) return std::nullopt;
      const std::set<int> axes = free_axes(expr);
      const bool follows_outer_loop = !axes.empty() && std::cmp_greater_equal(*axes.rbegin(), shape.size());
      if (follows_outer_loop) return std::nullopt;
      const auto [entry, is_new] = replaced.emplace(with_canonical_reductions(expr), expr);
      if (is_new) entry->second = split(expr, axes, shape);
      return entry->second;
    });
    maps_.push_back({Map{rest}, {}, {output}, origins_});
  }

  std::vector<Node> take() { return std::move(maps_); }

 private:
  Value store(const Shape& shape, const Expr& body) {
    const Value value = graph_.new_value(body.type(), shape);
    add_map(value, body);
    return value;
  }

  /// What stands for a reduction that depends on these `axes` of a Map of this `shape`.
  Expr split(const Expr& reduction, const std::set<int>& axes, const Shape& shape) {
    Shape own;
    Index index;
    for (const int axis : axes) {
      own.push_back(shape[axis]);
      index.push_back(Dim::axis(axis, shape[axis]));
    }
    // The reduction over axes of its own, numbered from `first`.
    const auto renumbered = [&](int first) {
      std::vector<Expr> position(shape.size(), 0);
      for (const int axis : axes) position[axis] = Dim::axis(first++, shape[axis]);
      return at_indices(reduction, position);
    };
    const double readers = typical_count(shape) / typical_count(own);
    if ((readers - 1) * typical_steps(reduction) > kMostRepeatedSteps) {
      return graph_.load(store(own, renumbered(0)), index);
    }
    const std::int64_t parts = parts_for(reduction, typical_count(own), steps_a_part_);
    if (parts < 2) return reduction;

    // The parts come first, so that the last axis is still the one that lanes run along.
    own.insert(own.begin(), parts);
    const Value partial = store(own, part_of(renumbered(1), Dim::axis(0, parts), parts));
    const Dim part = graph_.new_axis(parts);
    index.insert(index.begin(), part);
    return reduce(reduction->combine, part, graph_.load(partial, index), parts);
  }

  Expr part_of(const Expr& reduction, const Dim& part, std::int64_t parts) {
    const Dim length = ceil_div(extent_of(reduction), parts);
    const Dim step = graph_.new_axis(length);
    const Expr body = with_axis(reduction.operand(0), reduction->dim.as_atom()->id, part * length + step);
    return reduce(reduction->combine, step, body, clamp(reduction.operand(1) - part * length, 0, length));
  }

  Graph& graph_;
  std::vector<Origin> origins_;
  double steps_a_part_;
  std::vector<Node> maps_;
};

}  // namespace

std::vector<Node> split_reductions(Graph& graph, const Node& map, double steps_a_part,
                                   const std::function<bool(const Node&)>& can_bind) {
  Splitter splitter(graph, map, steps_a_part);
  splitter.add_map(map.outputs[0], map.as<Map>()->body);
  std::vector<Node> passes = splitter.take();
  return std::ranges::all_of(passes, can_bind) ? passes : std::vector{map};
}

}  // namespace webkiln
