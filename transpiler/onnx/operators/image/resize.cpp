#include <numeric>

#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/resize.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// The input, unless it is left out or empty.
std::optional<Value> filled_input(const Builder& b, const Call& call, std::size_t position) {
  if (!call.has_input(position) || element_count(b.shape(call.input(position))) == Dim(0)) return std::nullopt;
  return ranked_input(b, call, position, 1);
}

std::vector<Scaling> read_scalings(Builder& b, const Call& call, const Shape& extents) {
  if (call.type == "Upsample" && call.version < 9) {
    const std::vector<double> scales =
        call.version < 7 && !call.has("scales")
            ? std::vector<double>{1, 1, call.real("height_scale"), call.real("width_scale")}
            : call.reals("scales");
    return scalings_from_scales(b, b.constant(Tensor::of_floats(DType::Float32, {std::ssize(scales)}, scales)),
                                extents);
  }
  const std::optional<Value> scales = filled_input(b, call, call.type == "Upsample" || call.version < 11 ? 1 : 2);
  const std::optional<Value> sizes = filled_input(b, call, 3);
  if (scales.has_value() == sizes.has_value()) refuse("exactly one of scales and sizes must be given");
  if (scales) return scalings_from_scales(b, *scales, extents);
  using enum AspectRatio;
  return scalings_from_sizes(
      b.dims_of(*sizes, {.low = 0}), extents,
      meaning_of<AspectRatio>(call, "keep_aspect_ratio_policy",
                              {{"stretch", Stretch}, {"not_larger", NotLarger}, {"not_smaller", NotSmaller}}));
}

/// Upsample, and Resize before opset 11, have one way to place and round coordinates.
bool has_choices(const Call& call) { return call.type == "Resize" && call.version >= 11; }

Coordinates coordinates_of(const Call& call) {
  using enum Coordinates;
  if (!has_choices(call)) return Asymmetric;
  return meaning_of<Coordinates>(call, "coordinate_transformation_mode",
                                 {{"half_pixel", HalfPixel},
                                  {"half_pixel_symmetric", HalfPixelSymmetric},
                                  {"pytorch_half_pixel", HalfPixelOrFirst},
                                  {"align_corners", AlignCorners},
                                  {"asymmetric", Asymmetric},
                                  {"tf_half_pixel_for_nn", HalfPixelUnshifted},
                                  {"tf_crop_and_resize", Crop}});
}

Resampling resampling_of(const Call& call) {
  using enum Interpolation;
  using enum Rounding;
  Resampling how{.interpolation = meaning_of<Interpolation>(
                     call, "mode", {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}}),
                 .rounding = UpWhenShrinking,
                 .cubic_coefficient = call.real("cubic_coeff_a", -0.75),
                 .antialias = call.flag("antialias"),
                 .excludes_outside = call.flag("exclude_outside")};
  if (has_choices(call) && how.interpolation == Nearest) {
    how.rounding = meaning_of<Rounding>(
        call, "nearest_mode",
        {{"round_prefer_floor", HalfDown}, {"round_prefer_ceil", HalfUp}, {"floor", Down}, {"ceil", Up}});
  }
  if (coordinates_of(call) == Coordinates::Crop) how.extrapolation = call.real("extrapolation_value", 0);
  return how;
}

Results lower_resize(Builder& b, const Call& call) {
  // Each of these serves only some modes. Exporters write them all.
  call.ignore({"coordinate_transformation_mode", "extrapolation_value", "keep_aspect_ratio_policy", "nearest_mode"});
  if (has_choices(call)) call.ignore_inputs({1});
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
  const Coordinates mode = coordinates_of(call);
  const auto crop_box = mode == Coordinates::Crop ? std::optional(call.input(1)) : std::nullopt;
  return resize(b, call.input(0), resized_axes(b, shape, axes, scalings, mode, crop_box), resampling_of(call));
}

}  // namespace

Operators resize_operators() { return {{"Resize", lower_resize}, {"Upsample", lower_resize}}; }

}  // namespace webkiln
