#include <limits>

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/axis_view.h"
#include "transpiler/onnx/operators/families.h"

// Operators that pick elements by their values.

namespace webkiln {
namespace {

Value flat(Builder& b, Value source) { return reshape(b, source, {element_count(b.shape(source))}); }

Operand as_indices(Builder& b, Value positions) { return {convert(b, positions, DType::Int64), DType::Int64}; }

/// The stable ascending order of a vector.
Value sorted_order(Builder& b, Value keys) {
  const Dim& count = b.shape(keys)[0];
  return flat(b, arg_sort(b, reshape(b, keys, {1, count}), count));
}

Results lower_top_k(Builder& b, const Call& call) {
  const Value x = call.input(0);
  const AxisView view(b, b.shape(x), axis_of(call, b.rank(x), -1), b.rank(x));
  const Dim k = call.opset < 10 ? Dim(call.integer("k")) : integer_input(b, call, 1, {.low = 0});
  b.require(is_less(-1, k) * is_less(k, view.length + 1), "k is {}, but the axis has {} elements", {k, view.length});
  const Value lines = lines_of(b, x, view);
  const Value order = arg_sort(b, lines, k, call.flag("largest", true));
  const Value values = b.map(b.shape(order), [&](const Index& index) {
    return b.load(lines, std::vector<Expr>{index[0], b.load(order, index)});
  });
  return {from_lines(b, values, view), as_indices(b, from_lines(b, order, view))};
}

Results lower_non_zero(Builder& b, const Call& call) {
  const Shape& shape = b.shape(call.input(0));
  const std::vector<Dim> strides = row_major_strides(shape);
  const Value positions = true_positions(b, flat(b, convert(b, call.input(0), DType::Bool)));
  return as_indices(b, b.map({std::ssize(shape), b.shape(positions)[0]}, [&](const Index& index) {
    const Expr offset = b.load(positions, Index{index[1]});
    Expr coordinate = shape.empty() ? offset : offset / strides[0];
    for (std::int64_t axis = 1; axis < std::ssize(shape); ++axis) {
      coordinate = select(equal(index[0], axis), offset / strides[axis] % shape[axis], coordinate);
    }
    return coordinate;
  }));
}

Results lower_compress(Builder& b, const Call& call) {
  const Value x = call.has("axis") ? call.input(0) : flat(b, call.input(0));
  const int axis = axis_of(call, b.rank(x), 0);
  const Value condition = convert(b, ranked_input(b, call, 1, 1), DType::Bool);
  const Value flags = slice(b, condition, 0, 0, min(b.shape(condition)[0], b.shape(x)[axis]));
  return take(b, x, true_positions(b, flags), axis);
}

/// The stable lexicographic order of the columns of `items`, by one sort for each row from the last to the first.
Value column_order(Builder& b, Value items) {
  const Shape& shape = b.shape(items);
  const Value identity = b.map({shape[1]}, [](const Index& index) { return Expr(index[0]); });
  const LoopBody sort_by_row = [&](const Dim& pass, const std::vector<Value>& order) {
    const Value keys = b.map({shape[1]}, [&](const Index& index) {
      return b.load(items, std::vector<Expr>{shape[0] - 1 - pass, b.load(order[0], index)});
    });
    return Pass{.carried = {take(b, order[0], sorted_order(b, keys), 0)}};
  };
  return loop(b, shape[0], {identity}, sort_by_row).carried[0];
}

Results lower_unique(Builder& b, const Call& call) {
  const Value x = call.has("axis") ? call.input(0) : flat(b, call.input(0));
  const int axis = axis_of(call, b.rank(x), 0);
  const Value items = lines_of(b, x, AxisView(b, b.shape(x), axis, b.rank(x)));
  const Dim& total = b.shape(items)[1];
  const Value order = column_order(b, items);
  const Value is_first = b.map({total}, [&](const Index& index) {
    const Expr differences = b.reduce(Op::Add, {b.shape(items)[0]}, [&](const Index& row) {
      const auto item = [&](const Dim& at) {
        return b.load(items, std::vector<Expr>{row[0], b.load(order, Index{at})});
      };
      return cast(DType::Int32, ~equal(item(index[0]), item(max(index[0] - 1, 0))));
    });
    return equal(index[0], 0) | less(0, differences);
  });
  const Value starts = true_positions(b, is_first);
  const Dim& distinct = b.shape(starts)[0];
  Value firsts = take(b, order, starts, 0);
  Value counts = b.map({distinct}, [&](const Index& index) {
    return branch(less(index[0] + 1, distinct), b.load(starts, Index{index[0] + 1}), total) - b.load(starts, index);
  });
  const Value seen = running_total(b, Op::Add, reshape(b, convert(b, is_first, DType::Int32), {1, total, 1}));
  const Value groups = elementwise(b, flat(b, seen), [](const Expr& count) { return count - 1; });
  Value inverse = take(b, groups, inverse_permutation(b, order), 0);
  if (!call.flag("sorted", true)) {
    const Value by_appearance = sorted_order(b, firsts);
    firsts = take(b, firsts, by_appearance, 0);
    counts = take(b, counts, by_appearance, 0);
    inverse = take(b, inverse_permutation(b, by_appearance), inverse, 0);
  }
  return {take(b, x, firsts, axis), as_indices(b, firsts), as_indices(b, inverse), as_indices(b, counts)};
}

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

Results lower_non_max_suppression(Builder& b, const Call& call) {
  const Value scores = ranked_input(b, call, 1, 3);
  const Shape& shape = b.shape(scores);
  const Value boxes = shaped_input(b, call, 0, {shape[0], shape[2], 4}, "the boxes");
  const auto limit = [&](std::size_t input, double fallback) {
    const bool is_given = call.has_input(input) && element_count(b.shape(call.input(input))) != Dim(0);
    return filled(b, {1},
                  is_given ? cast(DType::Float32, scalar_input(b, call, input)) : number(DType::Float32, fallback));
  };
  const Value limits = concat(b, {limit(2, 0), limit(3, 0), limit(4, -std::numeric_limits<double>::infinity())}, 0);
  const Value kept = b.graph().new_value(DType::Int32, {element_count(shape), 3});
  const Value count = b.graph().new_value(DType::Int32, {1});
  b.add(Routine{.kind = Routine::Kind::NonMaxSuppression},
        {box_corners(b, boxes, call.flag("center_point_box")), convert(b, scores, DType::Float32), limits},
        {kept, count});
  return as_indices(b,
                    slice(b, kept, 0, 0, b.dims_of(count, {.low = 0, .high = bounds(element_count(shape)).high})[0]));
}

}  // namespace

Operators selection_operators() {
  return {
      {"Compress", lower_compress}, {"NonMaxSuppression", lower_non_max_suppression},
      {"NonZero", lower_non_zero},  {"TopK", lower_top_k},
      {"Unique", lower_unique},
  };
}

}  // namespace webkiln
