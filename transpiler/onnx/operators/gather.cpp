#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_gather(Builder& b, const Call& call) {
  return gather(b, call.input(0), call.input(1), axis_of(call, b.rank(call.input(0)), 0));
}

void require_elements(Builder& b, Value source, const Shape& result) {
  b.require(max(is_less(0, element_count(b.shape(source))), is_equal(element_count(result), 0)),
            "cannot gather from an empty tensor");
}

Results lower_gather_elements(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Value indices = ranked_input(b, call, 1, b.rank(source));
  const int axis = axis_of(call, b.rank(source), 0);
  const Shape& from = b.shape(source);
  const Shape& shape = b.shape(indices);
  for (int other = 0; other < from.size(); ++other) {
    if (other == axis) continue;
    b.require(is_less(shape[other], from[other] + 1), "the indices have an extent of {} where the data has only {}",
              {shape[other], from[other]});
  }
  require_elements(b, source, shape);
  require_indices(b, indices, from[axis]);
  return b.map(shape, [&](const Index& index) {
    std::vector<Expr> position = as_exprs(index);
    position[axis] = safe_index(b.load(indices, index), from[axis]);
    return b.load(source, position);
  });
}

Results lower_gather_nd(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Value indices = ranked_input(b, call, 1, 1, kMaxRank);
  const Shape& from = b.shape(source);
  const Shape listed = removed(b.shape(indices), b.rank(indices) - 1);
  const Dim& width = b.shape(indices).back();
  const std::int64_t batch_rank = call.integer("batch_dims", 0);
  if (batch_rank < 0 || batch_rank > std::ssize(listed) || !width.is_constant() ||
      batch_rank + width.constant() > std::ssize(from)) {
    refuse("after {} batch axes, indices of {} coordinates do not fit the data", batch_rank, to_string(width));
  }
  for (std::int64_t axis = 0; axis < batch_rank; ++axis) {
    b.require(max(is_equal(from[axis], listed[axis]), is_equal(from[axis], 1)),
              "the batch extents must be equal, but are {} and {}", {from[axis], listed[axis]});
  }
  const Shape shape = joined({listed, part(from, batch_rank + width.constant())});
  require_elements(b, source, shape);
  require_positions(b, indices, part(from, batch_rank, batch_rank + width.constant()));
  return b.map(shape, [&](const Index& index) {
    std::vector<Expr> position =
        as_exprs(broadcast_index(part(index, 0, batch_rank), part(from, 0, batch_rank), part(listed, 0, batch_rank)));
    for (std::int64_t n = 0; n < width.constant(); ++n) {
      position.push_back(
          safe_index(b.load(indices, joined({part(index, 0, listed.size()), {n}})), from[batch_rank + n]));
    }
    position.insert(position.end(), index.begin() + std::ssize(listed), index.end());
    return b.load(source, position);
  });
}

}  // namespace

Operators gather_operators() {
  return {{"Gather", lower_gather}, {"GatherElements", lower_gather_elements}, {"GatherND", lower_gather_nd}};
}

}  // namespace webkiln
