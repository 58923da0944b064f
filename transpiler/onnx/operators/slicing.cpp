#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/limits.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// The axes that input `position` lists, or else the first `count`.
std::vector<Dim> axes_or_leading(Builder& b, const Call& call, std::size_t position, std::size_t count) {
  const int rank = b.rank(call.input(0));
  if (auto axes = axes_argument(b, call, position, rank)) return *axes;
  std::vector<Dim> axes;
  for (std::size_t axis = 0; axis < count; ++axis) axes.emplace_back(normalize_axis(static_cast<int>(axis), rank));
  return axes;
}

/// The entry of `values` that goes with `axis`, or `fallback` if `axes` does not list it.
Dim entry_for(const std::vector<Dim>& axes, const std::vector<Dim>& values, int axis, const Dim& fallback) {
  Dim entry = fallback;
  for (std::size_t n = 0; n < axes.size(); ++n) {
    const Dim matches = is_equal(axes[n], axis);
    if (matches != 0) entry = matches == 1 ? values[n] : choose(matches, values[n], entry);
  }
  return entry;
}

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

Results lower_slice(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const auto starts = saturated(required_list(b, call, "starts", 1));
  const auto ends = saturated(required_list(b, call, "ends", 2));
  const auto axes = axes_or_leading(b, call, 3, starts.size());
  const auto steps = saturated(list_argument(b, call, "steps", 4).value_or(std::vector<Dim>(starts.size(), 1)));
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

Results lower_split(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_of(call, b.rank(source), 0);
  const Dim& extent = b.shape(source)[axis];
  const std::int64_t parts = std::ssize(call.outputs);
  if (call.integer("num_outputs", parts) != parts) {
    refuse("it has {} outputs, but num_outputs is {}", parts, call.integer("num_outputs"));
  }
  std::vector<Dim> sizes = list_argument(b, call, "split", 1, {.low = 0}).value_or(std::vector<Dim>());
  if (sizes.empty()) {
    sizes.assign(parts, ceil_div(extent, parts));
    if (call.has("num_outputs")) {
      for (std::int64_t n = 1; n < parts; ++n) sizes[n] = clamp(extent - n * sizes[0], 0, sizes[0]);
    }
  }
  if (std::ssize(sizes) != parts) refuse("it has {} outputs, but the sizes {}", parts, to_string(sizes));
  Dim total = 0;
  for (const Dim& size : sizes) total = total + size;
  unify(b, total, extent, "the sum of the parts and the extent of the axis");
  std::vector<Value> pieces;
  Dim start = 0;
  for (const Dim& size : sizes) {
    pieces.push_back(slice(b, source, axis, start, size));
    start = start + size;
  }
  return pieces;
}

Results lower_concat(Builder& b, const Call& call) {
  std::vector<Value> sources = call.all_inputs();
  // Exporters write "nothing yet" as an empty vector, whatever the rank of what it is joined to.
  const auto is_placeholder = [&](Value source) { return b.shape(source) == Shape{0}; };
  if (!std::ranges::all_of(sources, is_placeholder)) std::erase_if(sources, is_placeholder);
  return concat(b, sources, axis_of(call, b.rank(sources.front()), call.opset < 4 ? std::optional(1) : std::nullopt));
}

PadMode pad_mode(const Call& call) {
  const std::string mode = call.choice("mode", {"constant", "edge", "reflect", "wrap"});
  if (mode == "constant") return PadMode::Constant;
  if (mode == "edge") return PadMode::Edge;
  return mode == "reflect" ? PadMode::Reflect : PadMode::Wrap;
}

Results lower_pad(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const auto amounts = required_list(b, call, "pads", 1);
  const auto axes = axes_or_leading(b, call, 3, b.rank(source));
  if (amounts.size() != 2 * axes.size()) {
    refuse("the pads {} must have two entries for each of {} axes", to_string(amounts), axes.size());
  }
  std::vector<Dim> before;
  std::vector<Dim> after;
  for (int axis = 0; axis < b.rank(source); ++axis) {
    before.push_back(entry_for(axes, part(amounts, 0, axes.size()), axis, 0));
    after.push_back(entry_for(axes, part(amounts, axes.size()), axis, 0));
  }
  const bool has_fill = call.has_input(2) && element_count(b.shape(call.input(2))) != 0;
  const Expr fill = has_fill ? scalar_input(b, call, 2) : number(b.type(source), call.real("value", 0.0));
  return pad(b, source, before, after, pad_mode(call), fill);
}

Results lower_center_crop_pad(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const auto targets = required_list(b, call, "shape", 1, {.low = 0});
  const auto axes = axes_or_leading(b, call, 2, b.rank(source));
  if (targets.size() != axes.size()) refuse("{} extents are given for {} axes", targets.size(), axes.size());
  std::vector<Dim> before;
  std::vector<Dim> after;
  for (int axis = 0; axis < b.rank(source); ++axis) {
    const Dim& extent = b.shape(source)[axis];
    const Dim growth = entry_for(axes, targets, axis, extent) - extent;
    before.push_back(floor_div(max(growth, 0), 2) - floor_div(max(-growth, 0), 2));
    after.push_back(growth - before.back());
  }
  return pad(b, source, before, after);
}

}  // namespace

Operators slicing_operators() {
  return {
      {"CenterCropPad", lower_center_crop_pad},
      {"Concat", lower_concat},
      {"Pad", lower_pad},
      {"Slice", lower_slice},
      {"Split", lower_split},
  };
}

}  // namespace webkiln
