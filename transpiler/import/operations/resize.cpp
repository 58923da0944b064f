#include "transpiler/import/operations/resize.h"

#include <span>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/interpolation.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

using TapsAt = std::function<Taps(const ResizedAxis&, const Dim& position)>;

/// `value`, or the extrapolation value where a crop leaves the input.
Expr extrapolated(const Resampling& how, const ResizedAxis& axis, const Dim& position, const Expr& value) {
  if (!how.extrapolation) return value;
  const Expr at = axis.coordinate(position);
  return select(less(at, 0.0) | greater(at, cast(DType::Float32, axis.input - 1)),
                number(value.type(), *how.extrapolation), value);
}

/// Resizes along `axes` in one Map.
Value resample(Builder& b, const Resampling& how, Value source, std::span<const ResizedAxis> axes,
               const TapsAt& taps_at) {
  Shape shape = b.shape(source);
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output;
  return b.map(shape, [&](const Index& index) {
    std::vector<Taps> taps;
    for (const Dim& position : index) taps.push_back({Tap{position}});
    for (const ResizedAxis& axis : axes) taps[axis.axis] = clamped(taps_at(axis, index[axis.axis]), axis.input);
    Expr value = blend(b, source, taps);
    for (const ResizedAxis& axis : axes) value = extrapolated(how, axis, index[axis.axis], value);
    return value;
  });
}

Expr rounded_coordinate(const ResizedAxis& axis, const Dim& position, Rounding mode) {
  if (const std::optional<Ratio> exact = axis.exact_coordinate(position)) {
    const auto& [numerator, denominator] = *exact;
    if (mode == Rounding::Down) return floor_div(numerator, denominator);
    if (mode == Rounding::Up) return ceil_div(numerator, denominator);
    if (mode == Rounding::HalfDown) return floor_div(numerator + (denominator - 1) / 2, denominator);
    return floor_div(numerator + denominator / 2, denominator);
  }
  const auto [whole, fraction] = split_coordinate(axis.coordinate(position));
  if (mode == Rounding::Down) return whole;
  const Expr goes_up =
      mode == Rounding::HalfUp ? greater_equal(fraction, 0.5) : greater(fraction, mode == Rounding::Up ? 0.0 : 0.5);
  return whole + cast(DType::Int32, goes_up);
}

Expr nearest_position(const Resampling& how, const ResizedAxis& axis, const Dim& position) {
  if (how.rounding != Rounding::UpWhenShrinking) return rounded_coordinate(axis, position, how.rounding);
  return select(less(axis.scale, 1.0), rounded_coordinate(axis, position, Rounding::Up),
                rounded_coordinate(axis, position, Rounding::Down));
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
Value antialiased(Builder& b, const Resampling& how, Value source, const ResizedAxis& axis) {
  const bool is_cubic = how.interpolation == Interpolation::Cubic;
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
        const Expr weight = is_cubic ? cubic_weight(distance, how.cubic_coefficient) : max(1.0 - distance, 0.0);
        const Expr term = weight * element(clamp(at.whole + offset, 0, axis.input - 1));
        return how.excludes_outside ? select(within(at.whole + offset, axis.input), term, 0.0) : term;
      });
    };
    const Expr sum = weighted_sum([&](const Expr& position) {
      std::vector<Expr> indices = as_exprs(index);
      indices[axis.axis] = position;
      return b.load(source, indices);
    });
    return extrapolated(how, axis, index[axis.axis], sum / weighted_sum([&](const Expr&) { return number(type, 1); }));
  });
}

Value interpolate(Builder& b, const Resampling& how, Value source, std::span<const ResizedAxis> axes) {
  const bool is_cubic = how.interpolation == Interpolation::Cubic;
  if (how.antialias) {
    for (const ResizedAxis& axis : axes) source = antialiased(b, how, source, axis);
    return source;
  }
  const TapsAt taps_at = [&](const ResizedAxis& axis, const Dim& position) {
    const SplitCoordinate at = split_at(axis, position, b.type(source));
    const Taps taps = is_cubic ? cubic_taps(at, how.cubic_coefficient) : linear_taps(at);
    return how.excludes_outside ? excluding_outside(taps, axis.input) : taps;
  };
  // The taps of the axes in one Map multiply, so no Map takes more than four.
  const std::size_t together = is_cubic ? 1 : 2;
  for (std::size_t first = 0; first < axes.size(); first += together) {
    source = resample(b, how, source, axes.subspan(first, std::min(together, axes.size() - first)), taps_at);
  }
  return source;
}

}  // namespace

Value resize(Builder& b, Value x, const std::vector<ResizedAxis>& axes, const Resampling& how) {
  if (how.interpolation == Interpolation::Nearest) {
    return resample(b, how, x, axes, [&](const ResizedAxis& axis, const Dim& position) {
      return Taps{Tap{nearest_position(how, axis, position)}};
    });
  }
  const DType type = b.type(x);
  if (is_float(type)) return interpolate(b, how, x, axes);
  const Value smooth = interpolate(b, how, convert(b, x, DType::Float32), axes);
  return elementwise(b, smooth, [&](const Expr& value) {
    return cast(type, clamp(round(value), cast(DType::Float32, lowest(type)), cast(DType::Float32, highest(type))));
  });
}

}  // namespace webkiln
