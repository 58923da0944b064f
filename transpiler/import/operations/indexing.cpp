#include "transpiler/import/operations/indexing.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/refuse.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

void require_elements(Builder& b, Value source, const Shape& result) {
  b.require(max(is_less(0, element_count(b.shape(source))), is_equal(element_count(result), 0)),
            "cannot gather from an empty tensor");
}

}  // namespace

Value gather_elements(Builder& b, Value source, Value indices, int axis) {
  require_rank(b, indices, b.rank(source), b.rank(source), "the tensor of indices");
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

Value gather_nd(Builder& b, Value source, Value indices, std::int64_t batch_rank) {
  require_rank(b, indices, 1, kMaxRank, "the tensor of indices");
  const Shape& from = b.shape(source);
  const Shape listed = removed(b.shape(indices), b.rank(indices) - 1);
  const Dim& width = b.shape(indices).back();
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

Value gather_batched(Builder& b, Value source, Value indices, int axis, std::int64_t batch_rank) {
  if (batch_rank == 0) return gather(b, source, indices, axis);
  if (batch_rank < 0) batch_rank += b.rank(indices);
  if (batch_rank < 0 || batch_rank > axis || batch_rank > b.rank(indices)) {
    refuse("{} batch axes do not fit the indices and the axis {}", batch_rank, axis);
  }
  const Shape& from = b.shape(source);
  for (int n = 0; n < batch_rank; ++n) unify(b, from[n], b.shape(indices)[n], "the batch extents");
  b.require(is_less(0, from[axis]), "cannot gather from an empty axis");
  require_indices(b, indices, from[axis]);
  const Shape listed = part(b.shape(indices), batch_rank);
  const std::size_t after = axis + listed.size();
  return b.map(joined({part(from, 0, axis), listed, part(from, axis + 1)}), [&](const Index& index) {
    std::vector<Expr> position = as_exprs(joined({part(index, 0, axis), {0}, part(index, after)}));
    const Expr wanted = b.load(indices, joined({part(index, 0, batch_rank), part(index, axis, after)}));
    position[axis] = safe_index(wanted, from[axis]);
    return b.load(source, position);
  });
}

Value scatter_runs(Builder& b, Value data, Value targets, Value updates, const Dim& rows, const Dim& width,
                   std::optional<Op> combine) {
  if (combine && common_type(b, {data, updates}) == DType::Bool) {
    const auto counted = [&](Value flags) { return convert(b, flags, DType::Int32); };
    return convert(b, scatter_runs(b, counted(data), targets, counted(updates), rows, width, combine), DType::Bool);
  }
  const Dim count = element_count(b.shape(targets));
  const Value result = scatter_rows(b, reshape(b, data, {rows, width}), reshape(b, targets, {count}),
                                    reshape(b, updates, {count, width}), combine);
  return reshape(b, result, b.shape(data));
}

Runs runs_at(Builder& b, const Shape& shape, Value indices, Value updates) {
  require_rank(b, indices, 1, kMaxRank, "the tensor of indices");
  const Dim& depth = b.shape(indices).back();
  if (!depth.is_constant() || depth.constant() > std::ssize(shape)) {
    refuse("the indices' last extent is {}, but must be a number up to the data's rank", to_string(depth));
  }
  const Shape indexed = part(shape, 0, depth.constant());
  const Shape run = part(shape, depth.constant());
  const Shape entries = part(b.shape(indices), 0, b.rank(indices) - 1);
  require_shape(b, updates, joined({entries, run}), "updates");
  require_positions(b, indices, indexed);
  const Value targets = b.map(entries, [&](const Index& entry) {
    Expr offset = 0;
    for (std::int64_t axis = 0; axis < depth.constant(); ++axis)
      offset = offset * indexed[axis] + safe_index(b.load(indices, joined({entry, {axis}})), indexed[axis]);
    return offset;
  });
  return {targets, element_count(indexed), element_count(run)};
}

Value scatter_nd(Builder& b, Value data, Value indices, Value updates, std::optional<Op> combine) {
  const auto [targets, rows, width] = runs_at(b, b.shape(data), indices, updates);
  return scatter_runs(b, data, targets, updates, rows, width, combine);
}

}  // namespace webkiln
