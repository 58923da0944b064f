#include "transpiler/builder/movement.h"

#include <algorithm>
#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// With its output and its parameters, a kernel that reads this many values fits every GPU's bindings.
constexpr std::size_t kMostConcatSources = 6;

/// Concatenates sources that agree with `shape` on every axis but `axis`.
Value concat_checked(Builder& b, const std::vector<Value>& sources, int axis, Shape shape) {
  if (sources.size() == 1) return sources.front();
  if (sources.size() > kMostConcatSources) {
    std::vector<Value> groups;
    for (std::size_t first = 0; first < sources.size(); first += kMostConcatSources) {
      const std::size_t last = std::min(first + kMostConcatSources, sources.size());
      groups.push_back(concat_checked(b, {sources.begin() + first, sources.begin() + last}, axis, shape));
    }
    return concat_checked(b, groups, axis, shape);
  }
  std::vector<Dim> starts{0};
  for (const Value source : sources) starts.push_back(starts.back() + b.shape(source)[axis]);
  shape[axis] = starts.back();
  return b.map(shape, [&](const Index& index) {
    const auto read = [&](std::size_t n) { return b.load(sources[n], replaced(index, axis, index[axis] - starts[n])); };
    Expr element = read(sources.size() - 1);
    for (std::size_t n = sources.size() - 1; n-- > 0;)
      element = branch(less(index[axis], starts[n + 1]), read(n), element);
    return element;
  });
}

/// Brings a position outside [0, extent) back inside. `reach` is the most by which it is outside.
Dim fold_position(PadMode mode, const Dim& position, const Dim& extent, const Dim& reach) {
  if (mode == PadMode::Edge) return clamp(position, 0, extent - 1);
  if (mode == PadMode::Wrap) return mod(position, extent);
  const Dim period = 2 * (extent - 1);
  const Dim phase = provably_less(reach, extent) ? max(position, -position) : mod(position, max(period, 1));
  return min(phase, period - phase);
}

/// The known elements of `indices` as positions along an axis of this extent, which they are required to be.
std::optional<std::vector<Dim>> known_positions(Builder& b, Value indices, const Dim& extent) {
  const auto elements = b.elements_of(indices);
  if (!elements || elements->empty()) return std::nullopt;
  std::vector<Dim> positions;
  for (const Expr& element : *elements) {
    const auto index = to_dim(element);
    if (!index) return std::nullopt;
    positions.push_back(*index);
  }
  Dim least = positions.front();
  Dim most = least;
  for (Dim& position : positions) {
    least = min(least, position);
    most = max(most, position);
    position = position + is_less(position, 0) * extent;
  }
  b.require(is_less(most, extent), "the index {} is outside an axis of extent {}", {most, extent});
  b.require(is_less(-extent - 1, least), "the index {} is outside an axis of extent {}", {least, extent});
  return positions;
}

/// The distance between neighbours, if it is always the same.
std::optional<Dim> common_step(const std::vector<Dim>& positions) {
  Dim step = positions.size() > 1 ? positions[1] - positions[0] : Dim(0);
  for (std::size_t n = 1; n < positions.size(); ++n) {
    if (positions[n] - positions[n - 1] != step) return std::nullopt;
  }
  return step;
}

/// Replaces `axis` of `source` by the axes `listed`, taking for each of their entries the one that `choose` gives.
Value select_entries(Builder& b, Value source, const Shape& listed, int axis,
                     const std::function<Expr(const Index&)>& choose) {
  const Shape& from = b.shape(source);
  return b.map(joined({part(from, 0, axis), listed, part(from, axis + 1)}), [&](const Index& index) {
    std::vector<Expr> position = as_exprs(joined({part(index, 0, axis), {0}, part(index, axis + listed.size())}));
    position[axis] = choose(part(index, axis, axis + listed.size()));
    return b.load(source, position);
  });
}

}  // namespace

Value reshape(Builder& b, Value source, const Shape& shape) {
  const Shape& from = b.shape(source);
  if (from == shape) return source;
  const Dim before = element_count(from);
  const Dim after = element_count(shape);
  if (before != after) {
    b.require(is_equal(before, after),
              "cannot reshape " + to_string(from) + " to " + to_string(shape) +
                  ": {} elements are not {}; check the target shape and the shapes of the inputs",
              {before, after});
  }
  return b.map(shape, [&](const Index& index) { return b.load(source, unflatten(flatten(index, shape), from)); });
}

Value transpose(Builder& b, Value source, const std::vector<std::int64_t>& order) {
  std::vector<std::int64_t> unchanged(b.rank(source));
  std::iota(unchanged.begin(), unchanged.end(), 0);
  if (order == unchanged) return source;
  if (!std::ranges::is_permutation(order, unchanged)) {
    fail(Fault::Model, "{} is not an order of the axes of {}", to_string(shape_of(order)), to_string(b.shape(source)));
  }
  Shape shape;
  for (const std::int64_t axis : order) shape.push_back(b.shape(source)[axis]);
  return b.map(shape, [&](const Index& index) {
    Index position(index.size());
    for (std::size_t axis = 0; axis < order.size(); ++axis) position[order[axis]] = index[axis];
    return b.load(source, position);
  });
}

Value move_axis(Builder& b, Value source, int from, int to) {
  expect(from >= 0 && to >= 0 && std::max(from, to) < b.rank(source), "a tensor has too few axes");
  std::vector<std::int64_t> order(b.rank(source));
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(b, source, order);
}

Value slice(Builder& b, Value source, int axis, const Dim& start, const Dim& count, const Dim& step) {
  const Shape shape = replaced(b.shape(source), axis, count);
  if (start == 0 && step == 1 && shape == b.shape(source)) return source;
  return b.map(shape,
               [&](const Index& index) { return b.load(source, replaced(index, axis, start + index[axis] * step)); });
}

Value concat(Builder& b, const std::vector<Value>& sources, int axis) {
  common_type(b, sources);
  Shape shape = b.shape(sources.front());
  std::vector<Value> occupied;
  for (const Value source : sources) {
    const Shape& own = b.shape(source);
    if (own.size() != shape.size()) {
      fail(Fault::Model, "cannot join {} and {}, whose ranks differ", to_string(shape), to_string(own));
    }
    for (int other = 0; other < shape.size(); ++other) {
      if (other != axis) shape[other] = unify(b, shape[other], own[other], text("the extents of axis {}", other));
    }
    if (own.at(axis) != 0) occupied.push_back(source);
  }
  return occupied.empty() ? sources.front() : concat_checked(b, occupied, axis, shape);
}

Value stack(Builder& b, const std::vector<Value>& sources, int axis) {
  std::vector<Value> layers;
  layers.reserve(sources.size());
  for (const Value source : sources) {
    if (b.rank(source) != b.rank(sources.front())) {
      fail(Fault::Model, "cannot stack {} and {}, whose ranks differ", to_string(b.shape(sources.front())),
           to_string(b.shape(source)));
    }
    layers.push_back(reshape(b, source, inserted(b.shape(source), axis, 1)));
  }
  return concat(b, layers, axis);
}

Value pad(Builder& b, Value source, const std::vector<Dim>& before, const std::vector<Dim>& after, PadMode mode,
          const std::optional<Expr>& fill) {
  const Shape& from = b.shape(source);
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const Dim extent = before.at(axis) + from[axis] + after.at(axis);
    b.require(is_less(-1, extent), "pads of {} and {} remove more than the {} entries of their axis",
              {before[axis], after[axis], from[axis]});
    shape.push_back(extent);
  }
  return b.map(shape, [&](const Index& index) {
    Index position;
    Expr in_source = number(DType::Bool, 1);
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const Dim shifted = index[axis] - before[axis];
      const Dim reach = max(before[axis], after[axis]);
      if (mode == PadMode::Constant || provably_at_most(reach, 0)) {
        if (!provably_at_most(before[axis], 0)) in_source = in_source & less_equal(0, shifted);
        if (!provably_at_most(after[axis], 0)) in_source = in_source & less(shifted, from[axis]);
        position.push_back(shifted);
        continue;
      }
      const Dim cropped = max(-before[axis], 0);
      const Dim kept = from[axis] - cropped - max(-after[axis], 0);
      b.require(max(is_less(0, kept), is_less(reach, 1)), "an empty axis can only be padded with a constant");
      position.push_back(cropped + fold_position(mode, shifted - cropped, kept, reach));
    }
    const Expr outside = cast(b.type(source), fill.value_or(number(b.type(source), 0)));
    return element_count(from) == 0 ? outside : branch(in_source, b.load(source, position), outside);
  });
}

Expr safe_index(const Expr& index, const Dim& extent) {
  const Expr narrow = cast(DType::Int32, index);
  return max(min(select(less(narrow, 0), narrow + extent, narrow), Expr(extent - 1)), Expr(0));
}

Value gather(Builder& b, Value source, Value indices, int axis) {
  if (!is_integer(b.type(indices))) fail(Fault::Model, "indices must be integers, not {}", name_of(b.type(indices)));
  const Dim& extent = b.shape(source).at(axis);
  const Shape& listed = b.shape(indices);
  const auto positions = known_positions(b, indices, extent);
  if (!positions) {
    b.require(max(is_less(0, extent), is_equal(element_count(listed), 0)), "cannot gather from an empty axis");
    require_indices(b, indices, extent);
  }
  const auto step = positions ? common_step(*positions) : std::nullopt;
  if (!step) return take(b, source, indices, axis);
  // Evenly spaced indices are a slice, which the passes can fold into a neighbour's strides.
  return select_entries(b, source, listed, axis,
                        [&](const Index& entry) { return positions->front() + *step * flatten(entry, listed); });
}

Value take(Builder& b, Value source, Value indices, int axis) {
  return select_entries(b, source, b.shape(indices), axis, [&](const Index& entry) {
    return safe_index(b.load(indices, entry), b.shape(source).at(axis));
  });
}

}  // namespace webkiln
