#include "transpiler/import/operations/slicing.h"

#include <optional>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

/// Brings the sentinels that mean "to the end" into a range where sums of them do not overflow.
std::vector<Dim> saturated(std::vector<Dim> bounds) {
  // TensorFlow's exporter writes this; PyTorch's writes the ends of int64.
  constexpr std::int64_t kLeastSentinel = 1'000'000'000;
  for (Dim& bound : bounds) {
    if (bound.is_constant() && bound.constant() >= kLeastSentinel) bound = kMaxElements;
    if (bound.is_constant() && bound.constant() <= -kLeastSentinel) bound = -kMaxElements;
  }
  return bounds;
}

/// A bound of a slice counted from the front. It may lie outside the axis.
Dim from_front(const Dim& bound, const Dim& extent) {
  if (bound == kMaxElements) return extent;
  return bound == -kMaxElements ? Dim(-1) : bound + is_less(bound, 0) * extent;
}

struct Run {
  Dim start;
  Dim count;
};

Run sliced_run(const Dim& first, const Dim& end, const Dim& step, const Dim& extent) {
  const auto forward = [&] {
    const Dim start = max(from_front(first, extent), 0);
    return Run{start, max(ceil_div(min(from_front(end, extent), extent) - start, step), 0)};
  };
  const auto backward = [&] {
    const Dim start = min(max(from_front(first, extent), 0), extent - 1);
    return Run{start, max(ceil_div(start - max(from_front(end, extent), -1), -step), 0)};
  };
  if (step.is_constant()) return step.constant() > 0 ? forward() : backward();
  const Dim is_backward = is_less(step, 0);
  return {choose(is_backward, backward().start, forward().start),
          choose(is_backward, backward().count, forward().count)};
}

/// The entries of a subscript, sorted by what each does. Between them they account for every axis of the source.
class SortedSubscript {
 public:
  SortedSubscript(Builder& b, Value source, const Subscript& subscript) : b_(b), source_(source) {
    const std::vector<Dim>& begin = subscript.begin;
    const std::vector<Dim>& end = subscript.end;
    const std::vector<Dim>& strides = subscript.strides;
    if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > kMaxRank) {
      refuse("begin, end and strides must be equally long, and at most {}", kMaxRank);
    }
    int spare_axes = b.rank(source_);
    for (std::size_t n = 0; n < begin.size(); ++n) {
      if (!has(subscript.ellipsis_mask, n) && !has(subscript.new_axis_mask, n)) --spare_axes;
    }
    if (spare_axes < 0) refuse("it has {} more indices than the tensor has axes", -spare_axes);
    for (std::size_t n = 0; n < begin.size(); ++n) {
      if (has(subscript.ellipsis_mask, n)) {
        for (; spare_axes > 0; --spare_axes) keep_axis();
      } else if (has(subscript.new_axis_mask, n)) {
        result_axes_.emplace_back();
      } else if (has(subscript.shrink_axis_mask, n)) {
        pick(begin[n]);
      } else {
        const Dim far_end = choose(is_less(strides[n], 0), -kMaxElements, kMaxElements);
        ranges_.starts.push_back(has(subscript.begin_mask, n) ? min(-far_end + kMaxElements, kMaxElements) : begin[n]);
        // Going backwards from before the first element takes nothing, where `slice_ranges` would take that element.
        const Dim is_empty = is_less(strides[n], 0) * is_less(ranges_.starts.back(), -next_extent());
        ranges_.ends.push_back(choose(is_empty, -1, has(subscript.end_mask, n) ? far_end : end[n]));
        ranges_.steps.push_back(strides[n]);
        ranges_.axes.emplace_back(std::ssize(picked_));
        keep_axis();
      }
    }
    for (; spare_axes > 0; --spare_axes) keep_axis();
  }

  [[nodiscard]] Value result() const {
    const Value sliced = ranges_.axes.empty() ? source_ : slice_ranges(b_, source_, ranges_);
    Shape shape;
    for (const auto& axis : result_axes_) shape.push_back(axis ? b_.shape(sliced)[*axis] : Dim(1));
    return b_.map(shape, [&](const Index& index) {
      Index position = picked_;
      for (std::size_t n = 0; n < index.size(); ++n) {
        if (const auto axis = result_axes_[n]) position[*axis] = index[n];
      }
      return b_.load(sliced, position);
    });
  }

 private:
  static bool has(std::int64_t mask, std::size_t entry) { return (mask >> entry & 1) != 0; }

  [[nodiscard]] const Dim& next_extent() const { return b_.shape(source_)[picked_.size()]; }

  void keep_axis() {
    result_axes_.emplace_back(picked_.size());
    picked_.emplace_back();
  }

  void pick(const Dim& entry) {
    const Dim& extent = next_extent();
    picked_.push_back(entry + is_less(entry, 0) * extent);
    b_.require(is_less(-1, picked_.back()) * is_less(picked_.back(), extent),
               "the index {} lies outside an axis of extent {}", {entry, extent});
  }

  Builder& b_;
  Value source_;
  Ranges ranges_;
  /// For each axis of the source so far, the position that it is shrunk to, if it is.
  Index picked_;
  /// For each axis of the result, the source's axis; nothing for a new one.
  std::vector<std::optional<std::size_t>> result_axes_;
};

}  // namespace

Value slice_ranges(Builder& b, Value source, const Ranges& ranges) {
  const std::vector<Dim>& axes = ranges.axes;
  const auto starts = saturated(ranges.starts);
  const auto ends = saturated(ranges.ends);
  const auto steps = saturated(ranges.steps);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    refuse("starts, ends, axes and steps must be equally long, but have {}, {}, {} and {} entries", starts.size(),
           ends.size(), axes.size(), steps.size());
  }
  for (const Dim& step : steps) b.require(1 - is_equal(step, 0), "a step is 0");

  const bool is_known = static_shape(axes) && static_shape(steps);
  const auto settled = [&](const Dim& dim) { return is_known ? dim : opaque(b, dim); };
  Shape shape;
  Index origin;
  std::vector<Dim> strides;
  for (int axis = 0; axis < b.rank(source); ++axis) {
    const Dim& extent = b.shape(source)[axis];
    strides.push_back(settled(entry_for(axes, steps, axis, 1)));
    const Run run = lists(axes, axis) == 0
                        ? Run{0, extent}
                        : sliced_run(settled(entry_for(axes, starts, axis, 0)),
                                     settled(entry_for(axes, ends, axis, extent)), strides.back(), extent);
    origin.push_back(settled(run.start));
    shape.push_back(run.count);
  }
  return b.map(is_known ? shape : opaque_extents(b, shape), [&](const Index& index) {
    Index position;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      position.push_back(origin[axis] + index[axis] * strides[axis]);
    return b.load(source, position);
  });
}

Value strided_slice(Builder& b, Value source, const Subscript& subscript) {
  return SortedSubscript(b, source, subscript).result();
}

std::vector<Value> split(Builder& b, Value source, int axis, const std::vector<Dim>& sizes) {
  Dim total = 0;
  for (const Dim& size : sizes) total = total + size;
  unify(b, total, b.shape(source)[axis], "the sum of the parts and the extent of the axis");
  std::vector<Value> pieces;
  Dim start = 0;
  for (const Dim& size : sizes) {
    pieces.push_back(slice(b, source, axis, start, size));
    start = start + size;
  }
  return pieces;
}

}  // namespace webkiln
