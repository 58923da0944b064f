#include "transpiler/import/operations/selection.h"

#include <limits>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/import/operations/axis_view.h"
#include "transpiler/import/operations/checks.h"

namespace webkiln {
namespace {

/// Boxes as (low y, low x, high y, high x). The overlap does not care which of the two axes comes first.
Value box_corners(Builder& b, Value boxes, bool centered) {
  return b.map(b.shape(boxes), [&](const Index& index) {
    const auto field = [&](int pair) {
      return cast(DType::Float32, b.load(boxes, replaced(index, 2, mod(index[2], 2) + pair * 2)));
    };
    const Expr is_low = less(index[2], 2);
    if (centered) return field(0) + field(1) * select(is_low, -0.5, 0.5);
    return select(is_low, min(field(0), field(1)), max(field(0), field(1)));
  });
}

}  // namespace

TopK top_k(Builder& b, Value source, int axis, const Dim& k, bool largest) {
  const AxisView view(b, b.shape(source), axis, b.rank(source));
  b.require(is_less(-1, k) * is_less(k, view.length + 1), "k is {}, but the axis has {} elements", {k, view.length});
  const Value lines = lines_of(b, source, view);
  const Value order = arg_sort(b, lines, k, largest);
  const Value values = b.map(b.shape(order), [&](const Index& index) {
    return b.load(lines, std::vector<Expr>{index[0], b.load(order, index)});
  });
  return {from_lines(b, values, view), from_lines(b, order, view)};
}

Value non_zero_positions(Builder& b, Value source) {
  const Shape& shape = b.shape(source);
  const std::vector<Dim> strides = row_major_strides(shape);
  const Value positions = true_positions(b, reshape(b, convert(b, source, DType::Bool), {element_count(shape)}));
  return b.map({std::ssize(shape), b.shape(positions)[0]}, [&](const Index& index) {
    const Expr offset = b.load(positions, Index{index[1]});
    Expr coordinate = shape.empty() ? offset : offset / strides[0];
    for (std::int64_t axis = 1; axis < std::ssize(shape); ++axis) {
      coordinate = select(equal(index[0], axis), offset / strides[axis] % shape[axis], coordinate);
    }
    return coordinate;
  });
}

Value suppress_boxes(Builder& b, Value boxes, Value scores, const Suppression& rule) {
  const Shape& shape = b.shape(require_rank(b, scores, 3, 3, "the tensor of scores"));
  require_shape(b, boxes, {shape[0], shape[2], 4}, "the boxes");
  const auto limit = [&](std::optional<Value> given, std::string_view what, double fallback) {
    const bool is_given = given && element_count(b.shape(*given)) != Dim(0);
    return filled(b, {1},
                  is_given ? cast(DType::Float32, only_element(b, *given, what)) : number(DType::Float32, fallback));
  };
  const Value limits =
      concat(b,
             {limit(rule.most_boxes, "the number of boxes to keep", 0),
              limit(rule.most_overlap, "the threshold of overlap", 0),
              limit(rule.least_score, "the threshold of scores", -std::numeric_limits<double>::infinity())},
             0);
  const Value kept = b.graph().new_value(DType::Int32, {element_count(shape), 3});
  const Value count = b.graph().new_value(DType::Int32, {1});
  b.add(Routine{.kind = Routine::Kind::NonMaxSuppression},
        {box_corners(b, boxes, rule.centered), convert(b, scores, DType::Float32), limits}, {kept, count});
  return slice(b, kept, 0, 0, b.dims_of(count, {.low = 0, .high = bounds(element_count(shape)).high})[0]);
}

}  // namespace webkiln
