#include "transpiler/import/operations/resize_axes.h"

#include <array>
#include <cmath>
#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/refuse.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Scales such as 1.5 and 0.125 are whole in these units, and take the integer path.
constexpr double kUnitsPerOne = 2048;

Expr real(const Dim& dim) { return cast(DType::Float32, dim); }

/// A GPU's division may be a few units in the last place off, which would move a whole or half coordinate across the
/// boundary between two elements. Its multiplication is exact, and can confirm such a quotient.
Expr quotient(const Expr& dividend, const Expr& divisor) {
  const Expr rough = dividend / divisor;
  const Expr nearest_half = round(rough * 2.0) * 0.5;
  return select(equal(nearest_half * divisor, dividend), nearest_half, rough);
}

std::vector<Expr> floats_of(Builder& b, Value vector, std::size_t count, std::string_view name) {
  unify(b, b.shape(require_rank(b, vector, 1, 1, name))[0], static_cast<std::int64_t>(count),
        text("the length of {} and the one needed", name));
  const std::optional<std::vector<Expr>> known = b.elements_of(vector);
  std::vector<Expr> elements;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) {
    elements.push_back(cast(DType::Float32, known ? (*known)[i] : b.load(vector, Index{i})));
  }
  return elements;
}

/// Sets the line of `axis`. `roi` is the start and end of the crop.
void place(ResizedAxis& axis, const Scaling& scaling, Coordinates mode, const std::array<Expr, 2>& roi) {
  axis.multiplier = scaling.down;
  axis.divisor = scaling.up;
  if (mode == Coordinates::Asymmetric) return;
  if (mode == Coordinates::AlignCorners || mode == Coordinates::Crop) {
    const Expr is_single = less_equal(axis.output, 1);
    const Expr last = real(axis.input - 1);
    axis.multiplier = (roi[1] - roi[0]) * last;
    axis.divisor = select(is_single, real(1), real(axis.output - 1));
    if (mode == Coordinates::Crop) axis.shift = select(is_single, (roi[0] + roi[1]) * 0.5, roi[0]) * last;
    return;
  }
  axis.lead = 0.5;
  if (mode == Coordinates::HalfPixelUnshifted) return;
  axis.shift = -0.5;
  if (mode == Coordinates::HalfPixelSymmetric) {
    axis.shift = real(axis.input) * 0.5 * (1.0 - quotient(real(axis.output), scaling.length)) - 0.5;
  }
  // An axis that grows to one element had only one, so there the coordinate does not matter.
  if (mode == Coordinates::HalfPixelOrFirst && constant_value(axis.scale).value_or(0) < 1) {
    const Expr has_several = less(1, axis.output);
    axis.multiplier = select(has_several, axis.multiplier, real(0));
    axis.shift = select(has_several, axis.shift, real(0));
  }
}

}  // namespace

Expr ResizedAxis::coordinate(const Dim& position) const {
  return quotient((real(position) + lead) * multiplier, divisor) + shift;
}

std::optional<Ratio> ResizedAxis::exact_coordinate(const Dim& position) const {
  const std::optional<double> times = constant_value(multiplier);
  const std::optional<double> over = constant_value(divisor);
  const std::optional<double> plus = constant_value(shift);
  if (!times || !over || !plus || !(*over > 0)) return std::nullopt;
  // (slope * position + offset) / denominator.
  std::array<std::int64_t, 3> line{};
  std::size_t next = 0;
  for (const double coefficient : {*times, lead * *times + *plus * *over, *over}) {
    const double units = coefficient * kUnitsPerOne * 2;
    if (units != std::floor(units) || std::abs(coefficient) > INT32_MAX) return std::nullopt;
    line[next++] = static_cast<std::int64_t>(units);
  }
  const std::int64_t common = std::gcd(std::gcd(line[0], line[1]), line[2]);
  for (std::int64_t& coefficient : line) coefficient /= common;
  // Kernels index in 32 bits, and rounding to nearest doubles the numerator.
  constexpr double kLongestLikelyAxis = 1 << 24;
  const double longest = output.is_constant() ? static_cast<double>(output.constant()) : kLongestLikelyAxis;
  const auto size = [&](std::size_t i) { return std::abs(static_cast<double>(line[i])); };
  if (size(0) * longest + size(1) + size(2) > 1 << 29) return std::nullopt;
  return Ratio{.numerator = position * line[0] + line[1], .denominator = line[2]};
}

std::vector<Scaling> scalings_from_scales(Builder& b, Value scales, const Shape& extents) {
  const std::vector<Expr> factors = floats_of(b, scales, extents.size(), "scales");
  std::vector<Scaling> scalings;
  std::vector<std::size_t> unknown;
  for (std::size_t i = 0; i < extents.size(); ++i) {
    scalings.push_back({.up = factors[i], .down = real(1), .length = real(extents[i]) * factors[i]});
    const std::optional<double> known = constant_value(factors[i]);
    if (known && !(*known > 0 && *known < INT32_MAX)) refuse("a scale is {}, but must be positive", *known);
    if (known && *known * kUnitsPerOne == std::floor(*known * kUnitsPerOne)) {
      const auto units = static_cast<std::int64_t>(*known * kUnitsPerOne);
      const std::int64_t common = std::gcd(units, static_cast<std::int64_t>(kUnitsPerOne));
      scalings[i].output = floor_div(extents[i] * (units / common), static_cast<std::int64_t>(kUnitsPerOne) / common);
    } else {
      unknown.push_back(i);
    }
  }
  if (unknown.empty()) return scalings;
  const Value outputs = b.map({std::ssize(unknown)}, [&](const Index& index) {
    Expr length = scalings[unknown[0]].length;
    for (std::int64_t i = 1; i < std::ssize(unknown); ++i) {
      length = select(equal(index[0], i), scalings[unknown[i]].length, length);
    }
    return cast(DType::Int32, clamp(length, -1.0, std::nextafter(static_cast<float>(INT32_MAX), 0.0F)));
  });
  const std::vector<Dim> dims = b.dims_of(outputs, {.low = 0});
  for (std::size_t i = 0; i < unknown.size(); ++i) scalings[unknown[i]].output = dims[i];
  return scalings;
}

std::vector<Scaling> scalings_from_sizes(const std::vector<Dim>& sizes, const Shape& extents, AspectRatio policy) {
  if (sizes.size() != extents.size()) refuse("there are {} sizes for {} axes", sizes.size(), extents.size());
  std::vector<Scaling> scalings;
  if (policy == AspectRatio::Stretch) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      Scaling scaling{.up = real(sizes[i]), .down = real(extents[i]), .output = sizes[i], .length = real(sizes[i])};
      const std::optional<Dim> factor = extents[i].is_constant() ? std::nullopt : exact_div(sizes[i], extents[i]);
      if (factor && factor->is_constant()) {
        scaling.up = real(*factor);
        scaling.down = real(1);
      }
      scalings.push_back(scaling);
    }
    return scalings;
  }
  Dim up = sizes[0];
  Dim down = extents[0];
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    const Dim smaller = is_less(sizes[i] * down, up * extents[i]);
    const Dim take = policy == AspectRatio::NotLarger ? smaller : 1 - smaller;
    up = choose(take, sizes[i], up);
    down = choose(take, extents[i], down);
  }
  for (const Dim& extent : extents) {
    scalings.push_back({.up = real(up),
                        .down = real(down),
                        .output = floor_div(up * extent * 2 + down, down * 2),
                        .length = quotient(real(up) * real(extent), real(down))});
  }
  return scalings;
}

std::vector<ResizedAxis> resized_axes(Builder& b, const Shape& shape, const std::vector<std::int64_t>& axes,
                                      const std::vector<Scaling>& scalings, Coordinates mode,
                                      std::optional<Value> crop_box) {
  std::vector<Expr> roi(axes.size(), real(0));
  roi.insert(roi.end(), axes.size(), real(1));
  if (crop_box) roi = floats_of(b, *crop_box, roi.size(), "roi");

  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Scaling& scaling = scalings[i];
    const Dim& extent = shape[axes[i]];
    const std::array crop{roi[i], roi[axes.size() + i]};
    const bool is_whole = constant_value(crop[0]) == 0 && constant_value(crop[1]) == 1;
    if (is_whole && scaling.output == extent && same(scaling.up, scaling.down)) continue;
    b.require(max(is_less(0, extent), is_equal(scaling.output, 0)), "cannot resize an empty axis to {}",
              {scaling.output});
    place(resized.emplace_back(ResizedAxis{.axis = static_cast<int>(axes[i]),
                                           .input = extent,
                                           .output = scaling.output,
                                           .scale = scaling.up / scaling.down}),
          scaling, mode, crop);
  }
  return resized;
}

}  // namespace webkiln
