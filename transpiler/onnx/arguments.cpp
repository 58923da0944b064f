#include "transpiler/onnx/arguments.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/onnx/limits.h"

namespace webkiln {

int normalize_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} does not exist in a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int axis_of(const Call& call, int rank, std::optional<std::int64_t> fallback) {
  return normalize_axis(call.integer("axis", fallback), rank);
}

Value ranked_input(const Builder& b, const Call& call, std::size_t position, int rank) {
  return ranked_input(b, call, position, rank, rank);
}

Value ranked_input(const Builder& b, const Call& call, std::size_t position, int least_rank, int most_rank) {
  const Value value = call.input(position);
  if (b.rank(value) >= least_rank && b.rank(value) <= most_rank) return value;
  std::string wanted = std::to_string(least_rank);
  if (most_rank > least_rank) wanted += most_rank >= kMaxRank ? " or more" : text(" to {}", most_rank);
  refuse("input {} has the shape {}, but must have rank {}", position, to_string(b.shape(value)), wanted);
}

Value shaped_input(Builder& b, const Call& call, std::size_t position, const Shape& shape, std::string_view name) {
  const Value value = ranked_input(b, call, position, static_cast<int>(shape.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim& extent = b.shape(value)[axis];
    if (extent == shape[axis]) continue;
    b.require(is_equal(extent, shape[axis]), text("axis {} of {} has the extent {{}}, but must have {{}}", axis, name),
              {extent, shape[axis]});
  }
  return value;
}

Dim integer_input(Builder& b, const Call& call, std::size_t position, Interval range) {
  return b.dims_of(filled(b, {}, cast(DType::Int64, scalar_input(b, call, position))), range).front();
}

Expr scalar_input(Builder& b, const Call& call, std::size_t position) {
  const Value value = call.input(position);
  const Dim count = element_count(b.shape(value));
  b.require(is_equal(count, 1), text("input {} must hold one element, but holds {{}}", position), {count});
  if (const auto elements = b.elements_of(value)) return elements->front();
  return b.load(value, Index(b.rank(value)));
}

std::optional<std::vector<Dim>> list_argument(Builder& b, const Call& call, std::string_view attribute,
                                              std::size_t position, Interval range) {
  std::vector<Dim> list;
  if (call.has_input(position)) {
    const Value value = call.input(position);
    const Dim length = element_count(b.shape(value));
    if (is_float(b.type(value))) refuse("input {} must hold integers, not {}", position, name_of(b.type(value)));
    if (!length.is_constant()) {
      refuse("input {} is a list of length {}, which must be known at compile time; pin it with --shape or --dim",
             position, to_string(length));
    }
    // Each axis that data chooses is compared with every other, so a long list of them would take minutes.
    const std::int64_t longest = attribute == "axes" ? kMaxRank : kMaxListLength;
    if (length.constant() > longest) {
      refuse("input {} is a list of length {}, past the limit of {}", position, length.constant(), longest);
    }
    list = b.dims_of(value, range);
  } else if (call.has(attribute)) {
    list = shape_of(call.integers(attribute));
  } else {
    return std::nullopt;
  }
  for (const Dim& entry : list) {
    if (!entry.is_constant()) continue;
    const bool too_low = entry.constant() < range.low && range.low != -Interval::kUnbounded;
    if (too_low || entry.constant() > range.high) {
      refuse("{} is out of range in {} = {}: it must be at {} {}", entry.constant(), attribute, to_string(list),
             too_low ? "least" : "most", too_low ? range.low : range.high);
    }
  }
  return list;
}

std::vector<Dim> required_list(Builder& b, const Call& call, std::string_view attribute, std::size_t position,
                               Interval range) {
  auto list = list_argument(b, call, attribute, position, range);
  if (!list) refuse("\"{}\" is missing: it is neither input {} nor an attribute", attribute, position);
  return *std::move(list);
}

std::optional<std::vector<Dim>> axes_argument(Builder& b, const Call& call, std::size_t position, int rank) {
  auto axes = list_argument(b, call, "axes", position, {.low = -rank, .high = rank - 1});
  if (axes) {
    for (Dim& axis : *axes) axis = clamp(axis + is_less(axis, 0) * rank, 0, rank - 1);
  }
  return axes;
}

Dim lists(const std::vector<Dim>& axes, int axis) {
  Dim found = 0;
  for (const Dim& listed : axes) found = max(found, is_equal(listed, axis));
  return found;
}

Shape without_axes(Builder& b, const Shape& shape, const std::vector<Dim>& axes) {
  std::vector<Dim> dropped;
  Dim dropped_count = 0;
  for (int axis = 0; axis < shape.size(); ++axis)
    dropped_count = dropped_count + dropped.emplace_back(lists(axes, axis));
  const std::int64_t count = dropped_count.is_constant() ? dropped_count.constant() : std::ssize(axes);
  if (count > std::ssize(shape)) refuse("{} axes are listed for a tensor of rank {}", count, shape.size());
  Shape result(shape.size() - count, 0);
  Dim kept = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (int place = 0; place < result.size(); ++place) {
      result[place] = result[place] + min(1 - dropped[axis], is_equal(kept, place)) * shape[axis];
    }
    kept = kept + 1 - dropped[axis];
  }
  return static_shape(axes) ? result : opaque_extents(b, result);
}

Dim opaque(Builder& b, const Dim& dim, Interval range) {
  if (dim.is_constant()) return dim;
  const Value holder = b.graph().new_value(DType::Int32, {1});
  Dim symbol = b.graph().new_symbol(b.origin().name, range);
  b.add(Map{dim}, {}, {holder});
  b.add(Read{{symbol}}, {holder}, {});
  return symbol;
}

Shape opaque_extents(Builder& b, Shape shape) {
  for (Dim& extent : shape) extent = opaque(b, extent, {.low = 0});
  return shape;
}

}  // namespace webkiln
