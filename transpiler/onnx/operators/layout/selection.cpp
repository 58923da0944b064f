#include "transpiler/import/operations/selection.h"
#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/axis_view.h"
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
  const int axis = axis_of(call, b.rank(call.input(0)), -1);
  const Dim k = call.version < 10 ? Dim(call.integer("k")) : integer_input(b, call, 1, {.low = 0});
  const auto [values, positions] = top_k(b, call.input(0), axis, k, call.flag("largest", true));
  return {values, as_indices(b, positions)};
}

Results lower_non_zero(Builder& b, const Call& call) { return as_indices(b, non_zero_positions(b, call.input(0))); }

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

Results lower_non_max_suppression(Builder& b, const Call& call) {
  return as_indices(b, suppress_boxes(b, call.input(0), call.input(1),
                                      {.most_boxes = call.optional_input(2),
                                       .most_overlap = call.optional_input(3),
                                       .least_score = call.optional_input(4),
                                       .centered = call.flag("center_point_box")}));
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
