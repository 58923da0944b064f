#include "transpiler/onnx/operators/classical/coupling.h"

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

constexpr std::int64_t kMostSweeps = 100;
constexpr double kTolerance = 0.005;

/// [rows, classes]: for the form Q that is to be least, Qp less p'Qp. It is zero at the solution.
Value gradients(Builder& b, Value form, Value p) {
  const Shape shape = b.shape(p);
  const Value products = b.map(shape, [&](const Index& at) {
    return b.reduce(Op::Add, {shape[1]}, [&](const Index& j) {
      return b.load(form, Index{at[0], at[1], j[0]}) * b.load(p, Index{at[0], j[0]});
    });
  });
  return b.map(shape, [&](const Index& at) {
    return b.load(products, at) - b.reduce(Op::Add, {shape[1]}, [&](const Index& j) {
      return b.load(products, Index{at[0], j[0]}) * b.load(p, Index{at[0], j[0]});
    });
  });
}

/// [rows]: 1 where `p` is not yet near enough, and otherwise 0.
Value unsettled_rows(Builder& b, Value form, Value p) {
  const Value slopes = gradients(b, form, p);
  const Dim classes = b.shape(p)[1];
  return b.map({b.shape(p)[0]}, [&](const Index& row) {
    const Expr steepest =
        b.reduce(Op::Max, {classes}, [&](const Index& j) { return abs(b.load(slopes, Index{row[0], j[0]})); });
    return cast(DType::Int32, less_equal(kTolerance / static_cast<double>(classes.constant()), steepest));
  });
}

/// Moves one class's probability to its best, and scales all to a sum of 1 again.
Value adjusted(Builder& b, Value form, Value p, const Dim& chosen, Value unsettled) {
  const Value slopes = gradients(b, form, p);
  return b.map(b.shape(p), [&](const Index& at) {
    const Expr best = -b.load(slopes, Index{at[0], chosen}) / b.load(form, Index{at[0], chosen, chosen});
    const Expr step = select(equal(b.load(unsettled, Index{at[0]}), 0), 0.0, best);
    return (b.load(p, at) + select(equal(at[1], chosen), step, 0.0)) / (1.0 + step);
  });
}

}  // namespace

Value coupled_probabilities(Builder& b, Value wins) {
  const Shape shape = b.shape(wins);
  const Dim& classes = shape[1];
  const Value form = b.map(shape, [&](const Index& at) {
    const auto chance = [&](const Dim& winner, const Dim& loser) { return b.load(wins, Index{at[0], winner, loser}); };
    const Expr diagonal = b.reduce(Op::Add, {classes}, [&](const Index& other) {
      return select(equal(other[0], at[1]), 0.0, chance(other[0], at[1]) * chance(other[0], at[1]));
    });
    return select(equal(at[1], at[2]), diagonal, -chance(at[1], at[2]) * chance(at[2], at[1]));
  });
  const Value even =
      filled(b, {shape[0], classes}, number(DType::Float32, 1 / static_cast<double>(classes.constant())));
  const auto sweep = [&](const Dim& /*counter*/, const std::vector<Value>& carried) -> Pass {
    const Value unsettled = unsettled_rows(b, form, carried[0]);
    const auto adjust = [&](const Dim& chosen, const std::vector<Value>& p) -> Pass {
      return {.carried = {adjusted(b, form, p[0], chosen, unsettled)}};
    };
    const Value any = b.map({1}, [&](const Index&) {
      return max(b.reduce(Op::Max, {shape[0]}, [&](const Index& row) { return b.load(unsettled, row); }), 0);
    });
    const Dim proceed = b.dims_of(any)[0];
    return {.carried = loop(b, classes, carried, adjust).carried, .proceed = proceed};
  };
  return loop(b, max(classes, kMostSweeps), {even}, sweep).carried[0];
}

}  // namespace webkiln
