#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "transpiler/builder/builder.h"

// Where the output of a resize lies in its input.

namespace webkiln {

/// numerator / denominator, exactly.
struct Ratio {
  Dim numerator;
  std::int64_t denominator = 1;
};

/// An axis that is resized. Output position i lies at `(i + lead) * multiplier / divisor + shift` in the input.
struct ResizedAxis {
  int axis = 0;
  Dim input;
  Dim output;
  /// Output elements for each input element.
  Expr scale = 1.0;
  double lead = 0;
  Expr multiplier = 1.0;
  Expr divisor = 1.0;
  Expr shift = 0.0;

  /// The Float32 coordinate of an output position.
  [[nodiscard]] Expr coordinate(const Dim& position) const;
  /// The same in integers, if the line's coefficients are known and simple.
  [[nodiscard]] std::optional<Ratio> exact_coordinate(const Dim& position) const;
};

/// Output elements for each input element, as `up / down`, and the extent that results.
struct Scaling {
  Expr up;
  Expr down;
  Dim output;
  /// The output extent before it was rounded.
  Expr length;
};

/// By a vector of factors, one for each of `extents`.
std::vector<Scaling> scalings_from_scales(Builder& b, Value scales, const Shape& extents);

/// Whether each axis gets its own size, or all get one scale that keeps every axis within its size or covers them all.
enum class AspectRatio : std::uint8_t { Stretch, NotLarger, NotSmaller };

std::vector<Scaling> scalings_from_sizes(const std::vector<Dim>& sizes, const Shape& extents,
                                         AspectRatio policy = AspectRatio::Stretch);

/// Where output position i lies in the input.
enum class Coordinates : std::uint8_t {
  Asymmetric,          ///< i / scale.
  HalfPixel,           ///< (i + 0.5) / scale - 0.5.
  HalfPixelSymmetric,  ///< The same, centred where the output's extent was rounded.
  HalfPixelOrFirst,    ///< The same, but 0 for an output of one element.
  HalfPixelUnshifted,  ///< (i + 0.5) / scale.
  AlignCorners,        ///< The first and the last elements coincide.
  Crop,                ///< They lie on the ends of a box.
};

/// Those of `axes` that may change, in that order. `crop_box` goes with Crop: the starts and then the ends, as
/// fractions of the axes.
std::vector<ResizedAxis> resized_axes(Builder& b, const Shape& shape, const std::vector<std::int64_t>& axes,
                                      const std::vector<Scaling>& scalings, Coordinates mode,
                                      std::optional<Value> crop_box = {});

}  // namespace webkiln
