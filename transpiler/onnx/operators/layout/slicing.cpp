#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/slicing.h"
#include "transpiler/onnx/operators/attributes.h"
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

Results lower_slice(Builder& b, const Call& call) {
  Ranges ranges{.starts = required_list(b, call, "starts", 1), .ends = required_list(b, call, "ends", 2)};
  ranges.axes = axes_or_leading(b, call, 3, ranges.starts.size());
  ranges.steps = list_argument(b, call, "steps", 4).value_or(std::vector<Dim>(ranges.starts.size(), 1));
  return slice_ranges(b, call.input(0), ranges);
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
  return split(b, source, axis, sizes);
}

Results lower_concat(Builder& b, const Call& call) {
  std::vector<Value> sources = call.all_inputs();
  // Exporters write "nothing yet" as an empty vector, whatever the rank of what it is joined to.
  const auto is_placeholder = [&](Value source) { return b.shape(source) == Shape{0}; };
  if (!std::ranges::all_of(sources, is_placeholder)) std::erase_if(sources, is_placeholder);
  return concat(b, sources, axis_of(call, b.rank(sources.front()), call.version < 4 ? std::optional(1) : std::nullopt));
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
