#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/shaping.h"
#include "transpiler/onnx/operators/attributes.h"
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

Results lower_reshape(Builder& b, const Call& call) {
  return reshape_inferring(b, call.input(0), required_list(b, call, "shape", 1, {.low = -1}), !call.flag("allowzero"));
}

Results lower_flatten(Builder& b, const Call& call) {
  const Shape& shape = b.shape(call.input(0));
  const int rank = b.rank(call.input(0));
  const int axis = call.integer("axis", 1) == rank ? rank : axis_of(call, rank, 1);
  return reshape(b, call.input(0), {element_count(part(shape, 0, axis)), element_count(part(shape, axis))});
}

Results lower_squeeze(Builder& b, const Call& call) {
  return squeeze(b, call.input(0), axes_argument(b, call, 1, b.rank(call.input(0))).value_or(std::vector<Dim>()));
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
