#include "transpiler/builder/reductions.h"

#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

Dim folded_count(const Shape& shape, const std::vector<int>& axes) {
  Dim count = 1;
  for (const int axis : axes) count = count * shape.at(axis);
  return count;
}

/// Folds `element` over the positions of `source` that differ from `index` only on `axes`.
Expr fold_at(Builder& b, Op combine, Value source, const std::vector<int>& axes, const Index& index,
             const std::function<Expr(const Expr&)>& element) {
  Shape extents;
  for (const int axis : axes) extents.push_back(b.shape(source).at(axis));
  return b.reduce(combine, extents, [&](const Index& inner) {
    Index position = index;
    for (std::size_t n = 0; n < axes.size(); ++n) position[axes[n]] = inner[n];
    return element ? element(b.load(source, position)) : b.load(source, position);
  });
}

Expr mean_at(Builder& b, Value source, const std::vector<int>& axes, const Index& index) {
  return fold_at(b, Op::Add, source, axes, index, {}) / cast(b.type(source), folded_count(b.shape(source), axes));
}

/// The mean square of the distance from `center`. Subtracting first keeps values far from zero accurate.
Expr spread_at(Builder& b, Value source, const std::vector<int>& axes, const Index& index,
               const std::optional<Expr>& center) {
  const Expr sum = fold_at(b, Op::Add, source, axes, index, [&](const Expr& x) {
    const Expr distance = center ? x - *center : x;
    return distance * distance;
  });
  return sum / cast(b.type(source), folded_count(b.shape(source), axes));
}

Shape with_unit_axes(Shape shape, const std::vector<int>& axes) {
  for (const int axis : axes) shape.at(axis) = 1;
  return shape;
}

void require_float(const Builder& b, Value source) {
  if (!is_float(b.type(source))) fail(Fault::Model, "the input must be a float, not {}", name_of(b.type(source)));
}

}  // namespace

Value reduce_axes(Builder& b, Op combine, Value source, const std::vector<int>& axes, bool keep_axes,
                  const std::function<Expr(const Expr&)>& element) {
  Shape shape;
  std::vector<int> source_axes;
  for (int axis = 0; axis < b.rank(source); ++axis) {
    const bool folded = std::ranges::count(axes, axis) > 0;
    if (folded && !keep_axes) continue;
    shape.push_back(folded ? 1 : b.shape(source)[axis]);
    source_axes.push_back(axis);
  }
  return b.map(shape, [&](const Index& index) {
    Index position(b.rank(source));
    for (std::size_t n = 0; n < index.size(); ++n) position[source_axes[n]] = index[n];
    return fold_at(b, combine, source, axes, position, element);
  });
}

std::vector<int> axes_from(int first, int rank) {
  std::vector<int> axes;
  for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

std::vector<int> axes_but_channels(int rank) {
  std::vector<int> axes = axes_from(0, rank);
  std::erase(axes, 1);
  return axes;
}

Value position_of_extreme(Builder& b, Op extreme, Value source, int axis, bool last) {
  const Dim& extent = b.shape(source).at(axis);
  const Value best = reduce_axes(b, extreme, source, {axis}, true);
  return b.map(b.shape(best), [&](const Index& index) {
    return b.reduce(last ? Op::Max : Op::Min, {extent}, [&](const Index& along) {
      const Expr matches = equal(b.load(source, replaced(index, axis, along[0])), b.load(best, index));
      return select(matches, along[0], last ? Dim(0) : extent - 1);
    });
  });
}

Value softmax(Builder& b, Value source, int axis) {
  require_float(b, source);
  if (b.type(source) != DType::Float32) {
    const Value peak = reduce_axes(b, Op::Max, source, {axis}, true);
    const Value powers = elementwise(b, source, peak, [](const Expr& x, const Expr& top) { return exp(x - top); });
    return elementwise(b, Op::Div, powers, reduce_axes(b, Op::Add, powers, {axis}, true));
  }
  const int last = b.rank(source) - 1;
  const Value rows = move_axis(b, source, axis, last);
  const Value result = b.graph().new_value(DType::Float32, b.shape(rows));
  b.add(Softmax{}, {rows}, {result});
  return move_axis(b, result, last, axis);
}

Moments moments(Builder& b, Value source, const std::vector<int>& axes) {
  require_float(b, source);
  const Shape shape = with_unit_axes(b.shape(source), axes);
  const Value mean = b.map(shape, [&](const Index& index) { return mean_at(b, source, axes, index); });
  return {mean,
          b.map(shape, [&](const Index& index) { return spread_at(b, source, axes, index, b.load(mean, index)); })};
}

Value layer_norm(Builder& b, Value source, const Normalization& normalization) {
  require_float(b, source);
  const Shape& shape = b.shape(source);
  const std::vector<int> axes = axes_from(normalization.first_axis, b.rank(source));
  // Kernels hoist a reduction out of the last axis only, so the statistics of a longer row are values of their own.
  const auto per_row = [&](const std::function<Expr(const Index&)>& statistic) -> std::function<Expr(const Index&)> {
    if (axes.size() == 1) return statistic;
    const Value stored = b.map(with_unit_axes(shape, axes), statistic);
    return [&b, &shape, stored](const Index& index) { return load_broadcast(b, stored, index, shape); };
  };
  std::function<Expr(const Index&)> mean;
  if (normalization.centered) mean = per_row([&](const Index& index) { return mean_at(b, source, axes, index); });
  const auto center = [&](const Index& index) { return mean ? std::optional(mean(index)) : std::nullopt; };
  const auto inverse_deviation = per_row([&](const Index& index) {
    return 1.0 / sqrt(spread_at(b, source, axes, index, center(index)) + normalization.epsilon);
  });
  return b.map(shape, [&](const Index& index) {
    const auto parameter = [&](Value value) { return cast(b.type(source), load_broadcast(b, value, index, shape)); };
    Expr y = b.load(source, index);
    if (mean) y = y - mean(index);
    y = y * inverse_deviation(index);
    if (normalization.scale) y = y * parameter(*normalization.scale);
    return normalization.bias ? y + parameter(*normalization.bias) : y;
  });
}

}  // namespace webkiln
