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
  if (first && end && step) return max(ceil_div(*end - *first, *step), 0);
  const Expr distance = limit - start;
  const Expr steps =
      is_float(start.type())
          ? cast(DType::Int64, ceil(distance / delta))
          : cast(DType::Int64, (distance + delta - select(less(delta, 0), number(delta.type(), -1), 1)) / delta);
  return b.dims_of(filled(b, {}, max(steps, 0)), {.low = 0}).front();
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
