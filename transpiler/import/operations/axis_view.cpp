#include "transpiler/import/operations/axis_view.h"

#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"

namespace webkiln {

AxisView::AxisView(Builder& b, Shape shape, const Dim& axis, int choices)
    : shape_(std::move(shape)), axis_(axis + is_less(axis, 0) * std::ssize(shape_)), choices_(choices) {
  b.require(is_less(-1, axis_) * is_less(axis_, choices), "axis {} is out of range for rank {}",
            {axis, std::ssize(shape_)});
  for (int candidate = 0; candidate < choices; ++candidate) {
    const Dim is_chosen = is_equal(axis_, candidate);
    outer = outer + is_chosen * element_count(part(shape_, 0, candidate));
    length = length + is_chosen * shape_[candidate];
    inner = inner + is_chosen * element_count(part(shape_, candidate + 1));
  }
}

Shape AxisView::with_length(const Dim& extent) const {
  Shape shape = shape_;
  for (int axis = 0; axis < choices_ && extent != length; ++axis) {
    shape[axis] = choose(is_equal(axis_, axis), extent, shape[axis]);
  }
  return shape;
}

Value lines_of(Builder& b, Value source, const AxisView& view) {
  const Value swapped = transpose_matrices(b, reshape(b, source, {view.outer, view.length, view.inner}));
  return reshape(b, swapped, {view.outer * view.inner, view.length});
}

Value from_lines(Builder& b, Value lines, const AxisView& view) {
  const Dim& length = b.shape(lines)[1];
  return reshape(b, transpose_matrices(b, reshape(b, lines, {view.outer, view.inner, length})),
                 view.with_length(length));
}

}  // namespace webkiln
