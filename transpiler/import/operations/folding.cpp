#include "transpiler/import/operations/folding.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/operations/axis_view.h"
#include "transpiler/import/operations/checks.h"

namespace webkiln {

Folding::Folding(Builder& b, const Shape& shape, std::vector<Dim> axes, bool keeps_axes)
    : b_(b), keeps_axes_(keeps_axes), axes_(std::move(axes)) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    kept_.push_back(choose(lists(axes_, axis), 1, shape[axis]));
    folded_.push_back(choose(lists(axes_, axis), shape[axis], 1));
  }
  if (!static_shape(axes_)) {
    kept_ = opaque_extents(b, kept_);
    folded_ = opaque_extents(b, folded_);
  }
}

Value Folding::reduce(Op combine, Value source, const Formula& before, const Formula& after) const {
  const DType type = b_.type(source);
  if (type == DType::Bool) source = convert(b_, source, DType::UInt8);
  return result([&](const Index& index) {
    const Expr total = fold(combine, source, index, before);
    return cast(type, after ? after(total) : total);
  });
}

Value Folding::mean(Value source) const {
  require_type(b_, source, Elements::Numbers);
  return result(
      [&](const Index& index) { return fold(Op::Add, source, index) / cast(b_.type(source), element_count(folded_)); });
}

Expr Folding::fold(Op combine, Value source, const Index& index, const Formula& element) const {
  Shape extents = folded_;
  std::erase(extents, Dim(1));
  return b_.reduce(combine, extents, [&](const Index& inner) {
    Index position = index;
    for (std::size_t axis = 0, next = 0; axis < index.size(); ++axis) {
      if (folded_[axis] != 1) position[axis] = position[axis] + inner[next++];
    }
    return element ? element(b_.load(source, position)) : b_.load(source, position);
  });
}

Value Folding::result(const std::function<Expr(const Index&)>& element) const {
  const Value kept = map(element);
  return keeps_axes_ ? kept : reshape(b_, kept, without_axes(b_, kept_, axes_));
}

Value accumulate(Builder& b, Op combine, Value source, const Dim& axis, bool exclusive, bool reverse) {
  require_rank(b, require_type(b, source, Elements::Numbers), 1, kMaxRank);
  const AxisView view(b, b.shape(source), axis, b.rank(source));
  const auto in_order = [&](Value lines) {
    return reverse ? slice(b, lines, 1, view.length - 1, view.length, -1) : lines;
  };
  Value terms = in_order(reshape(b, source, {view.outer, view.length, view.inner}));
  if (exclusive) {
    terms = b.map(b.shape(terms), [&](const Index& index) {
      return branch(less(0, index[1]), b.load(terms, replaced(index, 1, index[1] - 1)),
                    identity_of(combine, b.type(source)));
    });
  }
  return reshape(b, in_order(running_total(b, combine, terms)), b.shape(source));
}

}  // namespace webkiln
