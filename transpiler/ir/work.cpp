#include "transpiler/ir/work.h"

#include <map>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/op_traits.h"

namespace webkiln {
namespace {

/// Follows the loop nest that lowering to statements would make.
class WorkCounter {
 public:
  struct Loop {
    int axis;  ///< -1 for one side of a Branch, which nothing is hoisted out of.
    Dim passes;
    int halvings = 0;
  };

  explicit WorkCounter(const Expr& body) : axes_(free_axes_by_node(body)) {}

  void count(const Expr& expr, std::vector<Loop> loops) {
    if (!seen_.emplace(expr, true).second) return;
    const std::set<int>& axes = axes_.at(expr);
    while (loops.back().axis >= 0 && !axes.contains(loops.back().axis)) loops.pop_back();
    const Loop here = loops.back();
    // Branches usually split the positions evenly, as a concatenation's do.
    sixteenths_[here.passes] += (traits_of(expr.op()).cost * 16) >> std::min(here.halvings, 4);
    for (std::size_t i = 0; i < expr->operands.size(); ++i) {
      std::vector<Loop> inner = loops;
      if (expr.op() == Op::Reduce && i == 0) {
        const Atom& axis = *expr->dim.as_atom();
        inner.push_back({axis.id, here.passes * axis.left, here.halvings});
        sixteenths_[inner.back().passes] += 16 >> std::min(here.halvings, 4);
      } else if (expr.op() == Op::Branch && i > 0) {
        inner.push_back({-1, here.passes, here.halvings + 1});
      }
      count(expr.operand(i), std::move(inner));
    }
  }

  [[nodiscard]] Dim total() const {
    Dim sum;
    for (const auto& [passes, cost] : sixteenths_) sum = sum + passes * ((cost + 15) / 16);
    return sum;
  }

 private:
  ExprMap<std::set<int>> axes_;
  ExprMap<bool> seen_;
  std::map<Dim, std::int64_t> sixteenths_;
};

}  // namespace

int row_axis(const Shape& shape) {
  int axis = static_cast<int>(shape.size()) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

bool has_row_reduction(const Expr& body, const Shape& shape) {
  const int along = row_axis(shape);
  if (along < 0 || !contains(body, Op::Reduce)) return false;
  const ExprMap<std::set<int>> axes = free_axes_by_node(body);
  return any_of(body, [&](const Expr& expr) {
    const std::set<int>& used = axes.at(expr);
    return expr.op() == Op::Reduce && (used.empty() || *used.rbegin() < along);
  });
}

Dim work_of(const Expr& body, const Shape& shape) {
  const int along = row_axis(shape);
  std::vector<WorkCounter::Loop> loops = {{-1, element_count({shape.begin(), shape.begin() + std::max(along, 0)})}};
  if (along >= 0) loops.push_back({along, element_count(shape)});
  const Expr canonical = with_canonical_reductions(body);
  WorkCounter counter(canonical);
  counter.count(canonical, loops);
  return counter.total() + element_count(shape) * 2;
}

}  // namespace webkiln
