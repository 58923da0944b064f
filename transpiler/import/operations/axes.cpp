#include "transpiler/import/operations/axes.h"

#include "transpiler/import/refuse.h"

namespace webkiln {

int normalize_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} does not exist in a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<Dim> normalize_axes(std::vector<Dim> axes, int rank) {
  for (Dim& axis : axes) axis = clamp(axis + is_less(axis, 0) * rank, 0, rank - 1);
  return axes;
}

Dim lists(const std::vector<Dim>& axes, int axis) {
  Dim found = 0;
  for (const Dim& listed : axes) found = max(found, is_equal(listed, axis));
  return found;
}

Dim entry_for(const std::vector<Dim>& axes, const std::vector<Dim>& values, int axis, const Dim& fallback) {
  Dim entry = fallback;
  for (std::size_t n = 0; n < axes.size(); ++n) {
    const Dim matches = is_equal(axes[n], axis);
    if (matches != 0) entry = matches == 1 ? values[n] : choose(matches, values[n], entry);
  }
  return entry;
}

Shape without_axes(Builder& b, const Shape& shape, const std::vector<Dim>& axes) {
  std::vector<Dim> dropped;
  Dim dropped_count = 0;
  for (int axis = 0; axis < shape.size(); ++axis)
    dropped_count = dropped_count + dropped.emplace_back(lists(axes, axis));
  const std::int64_t count = dropped_count.is_constant() ? dropped_count.constant() : std::ssize(axes);
  if (count > std::ssize(shape)) refuse("{} axes are listed for a tensor of rank {}", count, shape.size());
  Shape result(shape.size() - count, 0);
  Dim kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (int place = 0; place < result.size(); ++place) {
      result[place] = result[place] + min(1 - dropped[axis], is_equal(kept, place)) * shape[axis];
    }
    kept = kept + 1 - dropped[axis];
  }
  return static_shape(axes) ? result : opaque_extents(b, result);
}

Dim opaque(Builder& b, const Dim& dim, Interval range) {
  if (dim.is_constant()) return dim;
  const Value holder = b.graph().new_value(DType::Int32, {1});
  Dim symbol = b.graph().new_symbol(b.origin().name, range);
  b.add(Map{dim}, {}, {holder});
  b.add(Read{{symbol}}, {holder}, {});
  return symbol;
}

Shape opaque_extents(Builder& b, Shape shape) {
  for (Dim& extent : shape) extent = opaque(b, extent, {.low = 0});
  return shape;
}

}  // namespace webkiln
