#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/folding.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/operators/families.h"

// Operators in which each step builds on the one before.

namespace webkiln {
namespace {

template <Op Combine>
Results lower_running_total(Builder& b, const Call& call) {
  return accumulate(b, Combine, call.input(0), integer_input(b, call, 1), call.flag("exclusive"), call.flag("reverse"));
}

/// log(exp(x) + exp(y)), without overflow.
Expr log_add_exp(const Expr& x, const Expr& y) {
  const Expr larger = max(x, y);
  const Expr sum = select(is_infinite(larger), larger, larger + log_one_plus(exp(-abs(x - y))));
  return select(is_nan(x) | is_nan(y), x + y, sum);
}

/// Each pass doubles the run of elements that an entry stands for.
Results lower_log_cum_sum_exp(Builder& b, const Call& call) {
  constexpr int kExtentBits = 31;
  const Value x = float_input(b, call);
  const int axis = axis_of(call, b.rank(x), 0);
  Dim passes = 0;
  for (int bit = 0; bit < kExtentBits; ++bit) passes = passes + is_less(std::int64_t{1} << bit, b.shape(x)[axis]);
  const LoopBody double_runs = [&](const Dim& pass, const std::vector<Value>& totals) {
    return Pass{.carried = {b.map(b.shape(x), [&](const Index& index) {
                  std::vector<Expr> earlier = as_exprs(index);
                  earlier[axis] = earlier[axis] - (Expr(1) << pass);
                  const Expr own = b.load(totals[0], index);
                  return branch(less(earlier[axis], 0), own, log_add_exp(own, b.load(totals[0], earlier)));
                })}};
  };
  return loop(b, passes, {x}, double_runs).carried[0];
}

/// One step of Gaussian elimination with partial pivoting, on matrices [batch, n, n] and their determinants so far.
Pass eliminate_column(Builder& b, const Dim& column, Value matrices, Value product) {
  const Shape& shape = b.shape(matrices);
  const Value sizes = b.map({shape[0], shape[1]}, [&](const Index& index) {
    return select(less(index[1], column), -1.0, abs(b.load(matrices, Index{index[0], index[1], column})));
  });
  const Value pivots = arg_sort(b, sizes, 1, /*descending=*/true);
  const auto pivot_row = [&](const Dim& batch) { return b.load(pivots, Index{batch, 0}); };
  const auto entry = [&](const Dim& batch, const Expr& row, const Dim& at) {
    return b.load(matrices, std::vector<Expr>{batch, row, at});
  };
  // Only the rows below this column's are read again. The pivot's place among them goes to the row it displaced.
  const Value reduced = b.map(shape, [&](const Index& index) {
    const Dim& batch = index[0];
    const Expr row = select(equal(pivot_row(batch), index[1]), column, index[1]);
    const Expr pivot = entry(batch, pivot_row(batch), column);
    const Expr factor = entry(batch, row, column) / select(equal(pivot, 0.0), 1.0, pivot);
    return entry(batch, row, index[2]) - factor * entry(batch, pivot_row(batch), index[2]);
  });
  const Value next = b.map({shape[0]}, [&](const Index& index) {
    const Expr pivot = entry(index[0], pivot_row(index[0]), column);
    return b.load(product, index) * select(equal(pivot_row(index[0]), column), pivot, -pivot);
  });
  return {.carried = {reduced, next}};
}

Results lower_det(Builder& b, const Call& call) {
  const Value x = ranked_input(b, call, 0, 2, kMaxRank, Elements::Floats);
  const Shape batches = part(b.shape(x), 0, b.rank(x) - 2);
  const Dim size = unify(b, b.shape(x).back(), b.shape(x)[batches.size()], "the sides of a square matrix");
  const Dim count = element_count(batches);
  const Value ones = filled(b, {count}, number(b.type(x), 1));
  if (size == Dim(0)) return reshape(b, ones, batches);
  const Pass result = loop(b, size, {reshape(b, x, {count, size, size}), ones},
                           [&](const Dim& column, const std::vector<Value>& state) {
                             return eliminate_column(b, column, state[0], state[1]);
                           });
  return reshape(b, result.carried[1], batches);
}

}  // namespace

Operators cumulative_operators() {
  return {
      {"CumProd", lower_running_total<Op::Mul>},
      {"CumSum", lower_running_total<Op::Add>},
      {"Det", lower_det},
      {"LogCumSumExp", lower_log_cum_sum_exp},
  };
}

}  // namespace webkiln
