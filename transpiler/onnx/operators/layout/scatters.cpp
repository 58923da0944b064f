#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/indexing.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/image/windows.h"

namespace webkiln {
namespace {

/// Each place's mean of its own element and its updates. Integers round down.
Value scatter_mean(Builder& b, Value data, Value targets, Value updates, const Dim& rows, const Dim& width) {
  const DType type = common_type(b, {data, updates});
  if (type == DType::Bool) refuse("there is no mean of bool");
  // Narrow integers would overflow in the sum.
  const DType wide = is_float(type) || bit_width(type) > 32 ? type : DType::Int64;
  const auto total = [&](Value start, Value terms) {
    return scatter_runs(b, start, targets, terms, rows, width, Op::Add);
  };
  const auto ones = [&](Value like) { return filled(b, b.shape(like), number(wide, 1)); };
  const Value sums = total(convert(b, data, wide), convert(b, updates, wide));
  return elementwise(b, sums, total(ones(data), ones(updates)), [&](const Expr& sum, const Expr& count) {
    return is_float(type) ? sum / count : cast(type, sum / count - cast(wide, less(sum % count, 0)));
  });
}

/// `scatter_runs` by the call's "reduction".
Value scatter_reduced(Builder& b, const Call& call, Value targets, Value updates, const Dim& rows, const Dim& width) {
  const std::string name = call.choice("reduction", {"none", "add", "mul", "min", "max", "mean"});
  if (name == "mean") return scatter_mean(b, call.input(0), targets, updates, rows, width);
  const std::map<std::string, std::optional<Op>> combines{
      {"none", std::nullopt}, {"add", Op::Add}, {"mul", Op::Mul}, {"min", Op::Min}, {"max", Op::Max}};
  return scatter_runs(b, call.input(0), targets, updates, rows, width, combines.at(name));
}

Results lower_scatter_elements(Builder& b, const Call& call) {
  const Value data = ranked_input(b, call, 0, 1, kMaxRank);
  const Value indices = ranked_input(b, call, 1, b.rank(data));
  const Value updates = ranked_input(b, call, 2, b.rank(data));
  const Shape& shape = b.shape(data);
  const int axis = axis_of(call, b.rank(data), 0);
  for (int other = 0; other < b.rank(data); ++other) {
    const Dim extent = unify(b, b.shape(indices)[other], b.shape(updates)[other], "the extents of indices and updates");
    if (other == axis) continue;
    b.require(is_less(extent, shape[other] + 1), "the indices have extent {} where the data has only {}",
              {extent, shape[other]});
  }
  require_indices(b, indices, shape[axis]);
  const Value targets = b.map(b.shape(indices), [&](const Index& index) {
    const Expr along = safe_index(b.load(indices, index), shape[axis]);
    return along * row_major_strides(shape)[axis] + flatten(replaced(index, axis, 0), shape);
  });
  return scatter_reduced(b, call, targets, updates, element_count(shape), 1);
}

Results lower_scatter_nd(Builder& b, const Call& call) {
  const auto [targets, rows, width] = runs_at(b, b.shape(call.input(0)), call.input(1), call.input(2));
  return scatter_reduced(b, call, targets, call.input(2), rows, width);
}

Results lower_tensor_scatter(Builder& b, const Call& call) {
  const Value cache = call.input(0);
  const Shape& shape = b.shape(cache);
  const int axis = axis_of(call, b.rank(cache), -2);
  if (axis == 0) refuse("the axis must not be the batch axis");
  const Dim length = b.shape(ranked_input(b, call, 1, b.rank(cache)))[axis];
  const Value update = shaped_input(b, call, 1, replaced(shape, axis, length), "update");
  common_type(b, {cache, update});
  b.require(is_less(length, shape[axis] + 1), "an update of {} does not fit a cache of {}", {length, shape[axis]});
  if (call.has_input(2)) shaped_input(b, call, 2, {shape[0]}, "write_indices");
  const bool is_circular = call.choice("mode", {"linear", "circular"}) == "circular";
  if (call.has_input(2) && !is_circular) require_between(b, call.input(2), 0, shape[axis] - length, "a write index");
  return b.map(shape, [&](const Index& index) {
    Expr start = call.has_input(2) ? b.load(call.input(2), Index{index[0]}) : Expr(0);
    start = cast(DType::Int32, is_circular ? start % shape[axis] : clamp(start, -shape[axis], shape[axis]));
    std::vector<Expr> from = as_exprs(index);
    from[axis] = is_circular ? (from[axis] + shape[axis] - start) % shape[axis] : from[axis] - start;
    return branch(within(from[axis], length), b.load(update, from), b.load(cache, index));
  });
}

Results lower_max_unpool(Builder& b, const Call& call) {
  const Value x = ranked_input(b, call, 0, 3, kMaxRank);
  const Value indices = shaped_input(b, call, 1, b.shape(x), "the indices");
  const Shape sizes = shape_of(call.integers("kernel_shape"));
  if (std::ssize(sizes) != b.rank(x) - 2) refuse("kernel_shape must have an entry for each spatial axis");
  Shape shape = b.shape(x);
  std::size_t axis = 2;
  for (const Slide& slide : declared_slides(call, sizes)) {
    shape[axis] = (shape[axis] - 1) * slide.stride + slide.size - slide.pad_before - slide.pad_after;
    b.require(is_less(-1, shape[axis++]), "the pads are larger than the output");
  }
  if (call.has_input(2)) shape = b.dims_of(shaped_input(b, call, 2, {b.rank(x)}, "output_shape"), {.low = 0});
  const Dim size = element_count(shape);
  require_indices(b, indices, size);
  const Value targets = elementwise(b, indices, [&](const Expr& index) { return safe_index(index, size); });
  return scatter_runs(b, filled(b, shape, number(b.type(x), 0)), targets, x, size, 1, std::nullopt);
}

/// Each pixel sums the taps that land on it, so nothing has to be scattered.
Results lower_col2im(Builder& b, const Call& call) {
  const Value columns = ranked_input(b, call, 0, 3);
  const Shape extents = b.dims_of(ranked_input(b, call, 1, 1), {.low = 0});
  const Shape sizes = b.dims_of(shaped_input(b, call, 2, {std::ssize(extents)}, "block_shape"), {.low = 1});
  const Slides slides = slides_over(b, call, extents, sizes);
  const Shape windows = window_counts(slides);
  const Shape& shape = b.shape(columns);
  const Dim taps = element_count(sizes);
  b.require(is_equal(mod(shape[1], taps), 0), "{} rows are no multiple of a block's {} elements", {shape[1], taps});
  unify(b, shape[2], element_count(windows), "the numbers of columns and of blocks");
  return b.map(joined({{shape[0], floor_div(shape[1], taps)}, extents}), [&](const Index& index) {
    return b.reduce(Op::Add, sizes, [&](const Index& tap) {
      Index window;
      Expr lands = number(DType::Bool, 1);
      for (std::size_t axis = 0; axis < slides.size(); ++axis) {
        const Dim distance = index[axis + 2] - slides[axis].position(0, tap[axis]);
        window.push_back(floor_div(distance, slides[axis].stride));
        lands = lands & equal(mod(distance, slides[axis].stride), 0);
      }
      return branch(lands & inside(window, windows),
                    b.load(columns, Index{index[0], index[1] * taps + flatten(tap, sizes), flatten(window, windows)}),
                    number(b.type(columns), 0));
    });
  });
}

}  // namespace

Operators scatter_operators() {
  return {
      {"Col2Im", lower_col2im},
      {"MaxUnpool", lower_max_unpool},
      {"Scatter", lower_scatter_elements},
      {"ScatterElements", lower_scatter_elements},
      {"ScatterND", lower_scatter_nd},
      {"TensorScatter", lower_tensor_scatter},
  };
}

}  // namespace webkiln
