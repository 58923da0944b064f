#include "transpiler/import/operations/shaping.h"

#include <algorithm>

#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

/// Whether an entry of a target shape may be 0 or -1, with their special meanings. One that is computed from extents is
/// just an extent.
bool may_be_special(const Dim& entry) {
  const Atom* atom = entry.as_atom();
  return entry.is_constant() || (atom != nullptr && atom->kind == Atom::Kind::Symbol && atom->range.low < 0);
}

}  // namespace

Value tile(Builder& b, Value source, const std::vector<Dim>& repeats) {
  const Shape& from = b.shape(source);
  if (repeats.size() != from.size()) refuse("the repeats {} must have one entry for each axis", to_string(repeats));
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) shape.push_back(from[axis] * repeats[axis]);
  return b.map(shape, [&](Index index) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) index[axis] = mod(index[axis], from[axis]);
    return b.load(source, index);
  });
}

Value permute(Builder& b, Value source, std::vector<std::int64_t> order) {
  for (std::int64_t& axis : order) axis = normalize_axis(axis, b.rank(source));
  return transpose(b, source, order);
}

Value pad_symmetrically(Builder& b, Value source, const Margins& margins) {
  const Shape& from = b.shape(source);
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const Dim widest = max(margins.before[axis], margins.after[axis]);
    b.require(is_less(widest, from[axis] + 1), "cannot mirror {} of {} elements", {widest, from[axis]});
    shape.push_back(margins.before[axis] + from[axis] + margins.after[axis]);
  }
  return b.map(shape, [&](Index index) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const Dim at = index[axis] - margins.before[axis];
      index[axis] = min(max(at, -1 - at), from[axis] * 2 - 1 - at);
    }
    return b.load(source, index);
  });
}

Value reshape_inferring(Builder& b, Value source, const std::vector<Dim>& target, bool zero_copies) {
  const Shape& from = b.shape(source);
  if (std::ranges::count(target, Dim(-1)) > 1) refuse("the target shape {} has more than one -1", to_string(target));

  // The shape with 1 in place of -1, and for each axis whether it is that one.
  Shape shape = target;
  std::vector<Dim> is_inferred(target.size());
  for (std::size_t axis = 0; axis < target.size(); ++axis) {
    const Dim& entry = target[axis];
    if (!may_be_special(entry)) continue;
    const bool copies = zero_copies && axis < from.size();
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

Value squeeze(Builder& b, Value source, const std::vector<Dim>& axes) {
  Shape shape = b.shape(source);
  if (!axes.empty()) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      b.require(max(1 - lists(axes, axis), is_equal(shape[axis], 1)),
                text("cannot squeeze axis {}, whose extent is {{}}", axis), {shape[axis]});
    }
    return reshape(b, source, without_axes(b, shape, axes));
  }
  std::erase(shape, Dim(1));
  for (const Dim& extent : shape) {
    b.require(1 - is_equal(extent, 1), "without axes, the result's rank depends on the extent " + to_string(extent) +
                                           ", which was taken not to be 1; pin it with --shape or --dim");
  }
  return reshape(b, source, shape);
}

}  // namespace webkiln
