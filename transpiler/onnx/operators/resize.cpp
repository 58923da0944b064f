#include <span>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/interpolation.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/resize_axes.h"

namespace webkiln {
namespace {

using TapsAt = std::function<Taps(const ResizedAxis&, const Dim& position)>;

/// `value`, or the extrapolation value where a crop leaves the input.
Expr extrapolated(const Call& call, const ResizedAxis& axis, const Dim& position, const Expr& value) {
  if (call.string("coordinate_transformation_mode", "") != "tf_crop_and_resize") return value;
  const Expr at = axis.coordinate(position);
  return select(less(at, 0.0) | greater(at, cast(DType::Float32, axis.input - 1)),
                number(value.type(), call.real("extrapolation_value", 0)), value);
}

/// Resizes along `axes` in one Map.
Value resample(Builder& b, const Call& call, Value source, std::span<const ResizedAxis> axes, const TapsAt& taps_at) {
  Shape shape = b.shape(source);
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output;
  return b.map(shape, [&](const Index& index) {
    std::vector<Taps> taps;
    for (const Dim& position : index) taps.push_back({Tap{position}});
    for (const ResizedAxis& axis : axes) taps[axis.axis] = clamped(taps_at(axis, index[axis.axis]), axis.input);
    Expr value = blend(b, source, taps);
    for (const ResizedAxis& axis : axes) value = extrapolated(call, axis, index[axis.axis], value);
    return value;
  });
}

Expr rounded_coordinate(const ResizedAxis& axis, const Dim& position, std::string_view mode) {
  if (const std::optional<Ratio> exact = axis.exact_coordinate(position)) {
    const auto& [numerator, denominator] = *exact;
    if (mode == "floor") return floor_div(numerator, denominator);
    if (mode == "ceil") return ceil_div(numerator, denominator);
    if (mode == "round_prefer_floor") return floor_div(numerator + (denominator - 1) / 2, denominator);
    return floor_div(numerator + denominator / 2, denominator);
  }
  const auto [whole, fraction] = split_coordinate(axis.coordinate(position));
  if (mode == "floor") return whole;
  const Expr goes_up =
      mode == "round_prefer_ceil" ? greater_equal(fraction, 0.5) : greater(fraction, mode == "ceil" ? 0.0 : 0.5);
  return whole + cast(DType::Int32, goes_up);
}

Expr nearest_position(const Call& call, const ResizedAxis& axis, const Dim& position) {
  if (call.type == "Resize" && call.opset >= 11) {
    return rounded_coordinate(
        axis, position, call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  }
  return select(less(axis.scale, 1.0), rounded_coordinate(axis, position, "ceil"),
                rounded_coordinate(axis, position, "floor"));
}

SplitCoordinate split_at(const ResizedAxis& axis, const Dim& position, DType type) {
  if (const std::optional<Ratio> exact = axis.exact_coordinate(position)) {
    const auto& [numerator, denominator] = *exact;
    return {.whole = floor_div(numerator, denominator),
            .fraction = cast(type, mod(numerator, denominator)) * (1 / static_cast<double>(denominator))};
  }
  return split_coordinate(cast(type, axis.coordinate(position)));
}

/// Gives the weight of the taps outside the axis to the others.
Taps excluding_outside(Taps taps, const Dim& extent) {
  Expr total = number(taps[0].weight.value().type(), 0);
  for (Tap& tap : taps) {
    tap.weight = select(within(tap.position, extent), tap.weight.value(), 0.0);
    total = total + *tap.weight;
  }
  for (Tap& tap : taps) tap.weight = tap.weight.value() / select(equal(total, 0.0), 1.0, total);
  return taps;
}

/// Shrinks one axis with a kernel that is stretched to cover every input element.
Value antialiased(Builder& b, const Call& call, Value source, const ResizedAxis& axis, bool is_cubic) {
  const DType type = b.type(source);
  const int radius = is_cubic ? 2 : 1;
  const Expr scale = cast(type, min(axis.scale, 1.0));
  // A scale that leaves any output is at least half of one element in the whole axis.
  const Dim widest = axis.input * 2 * radius + 1;
  const Expr reach = cast(DType::Int32, min(ceil(static_cast<double>(radius) / scale), cast(type, widest)));
  return b.map(replaced(b.shape(source), axis.axis, axis.output), [&](const Index& index) {
    const SplitCoordinate at = split_at(axis, index[axis.axis], type);
    const auto weighted_sum = [&](const std::function<Expr(const Expr&)>& element) {
      return b.reduce_counted(Op::Add, widest * 2, reach * 2, [&](const Dim& tap) {
        const Expr offset = Expr(tap) + 1 - reach;
        const Expr distance = abs(cast(type, offset) - at.fraction) * scale;
        const Expr weight =
            is_cubic ? cubic_weight(distance, call.real("cubic_coeff_a", -0.75)) : max(1.0 - distance, 0.0);
        const Expr term = weight * element(clamp(at.whole + offset, 0, axis.input - 1));
        return call.flag("exclude_outside") ? select(within(at.whole + offset, axis.input), term, 0.0) : term;
      });
    };
    const Expr sum = weighted_sum([&](const Expr& position) {
      std::vector<Expr> indices = as_exprs(index);
      indices[axis.axis] = position;
      return b.load(source, indices);
    });
    return extrapolated(call, axis, index[axis.axis], sum / weighted_sum([&](const Expr&) { return number(type, 1); }));
  });
}

Value interpolate(Builder& b, const Call& call, Value source, std::span<const ResizedAxis> axes, bool is_cubic) {
  if (call.flag("antialias")) {
    for (const ResizedAxis& axis : axes) source = antialiased(b, call, source, axis, is_cubic);
    return source;
  }
  const TapsAt taps_at = [&](const ResizedAxis& axis, const Dim& position) {
    const SplitCoordinate at = split_at(axis, position, b.type(source));
    const Taps taps = is_cubic ? cubic_taps(at, call.real("cubic_coeff_a", -0.75)) : linear_taps(at);
    return call.flag("exclude_outside") ? excluding_outside(taps, axis.input) : taps;
  };
  // The taps of the axes in one Map multiply, so no Map takes more than four.
  const std::size_t together = is_cubic ? 1 : 2;
  for (std::size_t first = 0; first < axes.size(); first += together) {
    source = resample(b, call, source, axes.subspan(first, std::min(together, axes.size() - first)), taps_at);
  }
  return source;
}

Results lower_resize(Builder& b, const Call& call) {
  const Value x = call.input(0);
  const std::string mode = call.choice("mode", {"nearest", "linear", "bilinear", "cubic"});
  // Each of these serves only some modes, and only where an axis changes. Exporters write them all.
  call.ignore({"antialias", "cubic_coeff_a", "exclude_outside", "extrapolation_value", "keep_aspect_ratio_policy",
               "nearest_mode"});
  if (call.type == "Resize" && call.opset >= 11) call.ignore_inputs({1});
  const std::vector<ResizedAxis> axes = resized_axes(b, call);
  if (mode == "nearest") {
    return resample(b, call, x, axes, [&](const ResizedAxis& axis, const Dim& position) {
      return Taps{Tap{nearest_position(call, axis, position)}};
    });
  }
  const DType type = b.type(x);
  if (is_float(type)) return interpolate(b, call, x, axes, mode == "cubic");
  const Value smooth = interpolate(b, call, convert(b, x, DType::Float32), axes, mode == "cubic");
  return elementwise(b, smooth, [&](const Expr& value) {
    return cast(type, clamp(round(value), cast(DType::Float32, lowest(type)), cast(DType::Float32, highest(type))));
  });
}

}  // namespace

Operators resize_operators() { return {{"Resize", lower_resize}, {"Upsample", lower_resize}}; }

}  // namespace webkiln
