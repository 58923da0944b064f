#include "transpiler/import/common_lowerings.h"

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// How many steps of `delta` it takes to get from `start` to `limit`.
Dim range_length(Builder& b, const Expr& start, const Expr& limit, const Expr& delta) {
  if (constant_value(delta) == 0.0) refuse("the step is 0");
  const auto first = to_dim(start);
  const auto end = to_dim(limit);
  const auto step = to_dim(delta);
  if (first && end && step) {
    b.require(1 - is_equal(*step, 0), "the step is 0");
    return max(ceil_div(*end - *first, *step), 0);
  }
  const Expr distance = limit - start;
  const Expr steps =
      is_float(start.type())
          ? cast(DType::Int64, ceil(distance / delta))
          : cast(DType::Int64, (distance + delta - select(less(delta, 0), number(delta.type(), -1), 1)) / delta);
  if (constant_value(delta)) return b.dims_of(filled(b, {}, max(steps, 0)), {.low = 0}).front();
  // A length of -1 stands for a step of 0, so that a GPU has only one number to hand back.
  const Dim length = b.dims_of(filled(b, {}, select(equal(delta, 0), number(steps.type(), -1), max(steps, 0)))).front();
  b.require(1 - is_less(length, 0), "the step is 0");
  return max(length, 0);
}

}  // namespace

Results lower_range(Builder& b, const Call& call) {
  const DType type = common_type(b, {call.input(0), call.input(1), call.input(2)});
  const Expr start = scalar_input(b, call, 0);
  const Expr delta = scalar_input(b, call, 2);
  const Dim length = range_length(b, start, scalar_input(b, call, 1), delta);
  return b.map({length}, [&](const Index& index) { return start + cast(type, index[0]) * delta; });
}

}  // namespace webkiln
