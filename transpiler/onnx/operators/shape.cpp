#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_shape(Builder& b, const Call& call) {
  const Shape& shape = b.shape(call.input(0));
  const std::int64_t rank = std::ssize(shape);
  const auto bound = [&](std::string_view attribute, std::int64_t fallback) {
    const std::int64_t axis = call.integer(attribute, fallback);
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = bound("start", 0);
  return Operand(b.vector_of(part(shape, start, std::max(start, bound("end", rank)))), DType::Int64);
}

Results lower_size(Builder& b, const Call& call) {
  return filled(b, {}, cast(DType::Int64, element_count(b.shape(call.input(0)))));
}

/// Whether an entry of a target shape may be the code 0 or -1. One that is computed from extents is just an extent.
bool may_be_code(const Dim& entry) {
  const Atom* atom = entry.as_atom();
  return entry.is_constant() || (atom != nullptr && atom->kind == Atom::Kind::Symbol && atom->range.low < 0);
}

Results lower_reshape(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Shape& from = b.shape(source);
  const std::vector<Dim> target = required_list(b, call, "shape", 1, {.low = -1});
  if (std::ranges::count(target, Dim(-1)) > 1) refuse("the target shape {} has more than one -1", to_string(target));

  const bool allows_zero = call.flag("allowzero");
  // The shape with 1 in place of -1, and for each axis whether it is that one.
  Shape shape = target;
  std::vector<Dim> is_inferred(target.size());
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const Dim& entry = target[axis];
    if (!may_be_code(entry)) continue;
    const bool copies = !allows_zero && axis < from.size();
    is_inferred[axis] = is_less(entry, 0);
    shape[axis] = max(entry, -entry) + (copies ? is_equal(entry, 0) * from[axis] : Dim(0));
  }
  const bool is_known = std::ranges::all_of(is_inferred, &Dim::is_constant);
  if (!is_known) {
    // Symbols of their own keep the choices out of the polynomials of every later shape and index.
    shape = opaque_extents(b, shape);
  }
  const Dim count = element_count(from);
  const Dim given = element_count(shape);
  const Dim rest = exact_div(count, given).value_or(floor_div(count, given));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = choose(is_inferred[axis], rest, shape[axis]);
  return reshape(b, source, is_known ? shape : opaque_extents(b, shape));
}

Results lower_flatten(Builder& b, const Call& call) {
  const Shape& shape = b.shape(call.input(0));
  const int rank = b.rank(call.input(0));
  const int axis = call.integer("axis", 1) == rank ? rank : axis_of(call, rank, 1);
  return reshape(b, call.input(0), {element_count(part(shape, 0, axis)), element_count(part(shape, axis))});
}

Results lower_squeeze(Builder& b, const Call& call) {
  const Value source = call.input(0);
  Shape shape = b.shape(source);
  if (const auto axes = axes_argument(b, call, 1, b.rank(source)); axes && !axes->empty()) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      b.require(max(1 - lists(*axes, axis), is_equal(shape[axis], 1)),
                text("cannot squeeze axis {}, whose extent is {{}}", axis), {shape[axis]});
    }
    return reshape(b, source, without_axes(b, shape, *axes));
  }
  std::erase(shape, Dim(1));
  for (const Dim& extent : shape) {
    b.require(1 - is_equal(extent, 1), "without axes, the result's rank depends on the extent " + to_string(extent) +
                                           ", which was taken not to be 1; pin it with --shape or --dim");
  }
  return reshape(b, source, shape);
}

Results lower_unsqueeze(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Shape& from = b.shape(source);
  std::vector<Dim> axes = required_list(b, call, "axes", 1, {.low = -kMaxRank, .high = kMaxRank});
  const int rank = static_cast<int>(from.size() + axes.size());
  for (Dim& axis : axes)
    axis = axis.is_constant() ? normalize_axis(axis.constant(), rank) : axis + is_less(axis, 0) * rank;
  Shape shape;
  Dim taken = 0;
  for (int axis = 0; axis < rank; ++axis) {
    const Dim is_new = lists(axes, axis);
    Dim extent = is_new;
    for (int old = 0; old < from.size(); ++old) extent = extent + min(1 - is_new, is_equal(taken, old)) * from[old];
    shape.push_back(extent);
    taken = taken + 1 - is_new;
  }
  b.require(is_equal(taken, std::ssize(from)), "the axes repeat, or lie outside the result");
  return reshape(b, source, static_shape(axes) ? shape : opaque_extents(b, shape));
}

Results lower_expand(Builder& b, const Call& call) {
  const Value source = call.input(0);
  return expand(b, source, broadcast_shapes(b, {b.shape(source), required_list(b, call, "shape", 1, {.low = 0})}));
}

}  // namespace

Operators shape_operators() {
  return {
      {"Expand", lower_expand}, {"Flatten", lower_flatten}, {"Reshape", lower_reshape},     {"Shape", lower_shape},
      {"Size", lower_size},     {"Squeeze", lower_squeeze}, {"Unsqueeze", lower_unsqueeze},
  };
}

}  // namespace webkiln
