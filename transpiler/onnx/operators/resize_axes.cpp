#include "transpiler/onnx/operators/resize_axes.h"

#include <array>
#include <cmath>
#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/onnx/arguments.h"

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

/// Output elements for each input element, as `up / down`, and the extent that results.
struct Scaling {
  Expr up;
  Expr down;
  Dim output;
  /// The output extent before it was rounded.
  Expr length;
};

/// The input, unless it is left out or empty.
std::optional<Value> filled_input(const Builder& b, const Call& call, std::size_t position) {
  if (!call.has_input(position) || element_count(b.shape(call.input(position))) == Dim(0)) return std::nullopt;
  return ranked_input(b, call, position, 1);
}

std::vector<Expr> floats_of(Builder& b, Value vector, std::size_t count, std::string_view name) {
  unify(b, b.shape(vector)[0], static_cast<std::int64_t>(count), text("the length of {} and the one needed", name));
  const std::optional<std::vector<Expr>> known = b.elements_of(vector);
  std::vector<Expr> elements;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(count); ++i) {
    elements.push_back(cast(DType::Float32, known ? (*known)[i] : b.load(vector, Index{i})));
  }
  return elements;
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

std::vector<Scaling> scalings_from_sizes(Builder& b, const Call& call, Value sizes_input, const Shape& extents) {
  const std::vector<Dim> sizes = b.dims_of(sizes_input, {.low = 0});
  if (sizes.size() != extents.size()) refuse("there are {} sizes for {} axes", sizes.size(), extents.size());
  const std::string policy = call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<Scaling> scalings;
  if (policy == "stretch") {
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
    const Dim take = policy == "not_larger" ? smaller : 1 - smaller;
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

/// Sets the line of `axis`. `roi` is the start and end of the crop.
void place(ResizedAxis& axis, const Scaling& scaling, std::string_view mode, const std::array<Expr, 2>& roi) {
  axis.multiplier = scaling.down;
  axis.divisor = scaling.up;
  if (mode == "asymmetric") return;
  if (mode == "align_corners" || mode == "tf_crop_and_resize") {
    const Expr is_single = less_equal(axis.output, 1);
    const Expr last = real(axis.input - 1);
    axis.multiplier = (roi[1] - roi[0]) * last;
    axis.divisor = select(is_single, real(1), real(axis.output - 1));
    if (mode == "tf_crop_and_resize") axis.shift = select(is_single, (roi[0] + roi[1]) * 0.5, roi[0]) * last;
    return;
  }
  axis.lead = 0.5;
  if (mode == "tf_half_pixel_for_nn") return;
  axis.shift = -0.5;
  if (mode == "half_pixel_symmetric") {
    axis.shift = real(axis.input) * 0.5 * (1.0 - quotient(real(axis.output), scaling.length)) - 0.5;
  }
  // An axis that grows to one element had only one, so there the coordinate does not matter.
  if (mode == "pytorch_half_pixel" && constant_value(axis.scale).value_or(0) < 1) {
    const Expr has_several = less(1, axis.output);
    axis.multiplier = select(has_several, axis.multiplier, real(0));
    axis.shift = select(has_several, axis.shift, real(0));
  }
}

std::vector<Scaling> read_scalings(Builder& b, const Call& call, const Shape& extents) {
  if (call.type == "Upsample" && call.opset < 9) {
    const std::vector<double> scales =
        call.opset < 7 && !call.has("scales")
            ? std::vector<double>{1, 1, call.real("height_scale"), call.real("width_scale")}
            : call.reals("scales");
    return scalings_from_scales(b, b.constant(Tensor::of_floats(DType::Float32, {std::ssize(scales)}, scales)),
                                extents);
  }
  const std::optional<Value> scales = filled_input(b, call, call.type == "Upsample" || call.opset < 11 ? 1 : 2);
  const std::optional<Value> sizes = filled_input(b, call, 3);
  if (scales.has_value() == sizes.has_value()) refuse("exactly one of scales and sizes must be given");
  return scales ? scalings_from_scales(b, *scales, extents) : scalings_from_sizes(b, call, *sizes, extents);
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

std::vector<ResizedAxis> resized_axes(Builder& b, const Call& call) {
  const Shape& shape = b.shape(ranked_input(b, call, 0, 1, kMaxRank));
  Integers axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  axes = call.integers("axes", axes);
  if (axes.empty()) refuse("axes is empty");
  Shape extents;
  std::vector<bool> named(shape.size());
  for (std::int64_t& axis : axes) {
    axis = normalize_axis(axis, static_cast<int>(shape.size()));
    if (named[axis]) refuse("axis {} is named twice", axis);
    named[axis] = true;
    extents.push_back(shape[axis]);
  }
  const std::vector<Scaling> scalings = read_scalings(b, call, extents);
  const std::string mode =
      call.type == "Upsample" || call.opset < 11
          ? "asymmetric"
          : call.choice("coordinate_transformation_mode",
                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                         "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  std::vector<Expr> roi(axes.size(), real(0));
  roi.insert(roi.end(), axes.size(), real(1));
  if (mode == "tf_crop_and_resize") roi = floats_of(b, ranked_input(b, call, 1, 1), roi.size(), "roi");

  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Scaling& scaling = scalings[i];
    const std::array crop{roi[i], roi[axes.size() + i]};
    const bool is_whole = constant_value(crop[0]) == 0 && constant_value(crop[1]) == 1;
    if (is_whole && scaling.output == extents[i] && same(scaling.up, scaling.down)) continue;
    b.require(max(is_less(0, extents[i]), is_equal(scaling.output, 0)), "cannot resize an empty axis to {}",
              {scaling.output});
    place(resized.emplace_back(ResizedAxis{.axis = static_cast<int>(axes[i]),
                                           .input = extents[i],
                                           .output = scaling.output,
                                           .scale = scaling.up / scaling.down}),
          scaling, mode, crop);
  }
  return resized;
}

}  // namespace webkiln
