#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "transpiler/import/operations/resize_axes.h"

namespace webkiln {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

/// From a coordinate to the nearest element. UpWhenShrinking goes up on an axis that shrinks, and down on any other.
enum class Rounding : std::uint8_t { HalfDown, HalfUp, Down, Up, UpWhenShrinking };

/// How an output element is made from the input's elements around its coordinates.
struct Resampling {
  Interpolation interpolation = Interpolation::Nearest;
  Rounding rounding = Rounding::Down;
  double cubic_coefficient = -0.75;
  /// Stretches the filter on an axis that shrinks, so that every input element counts.
  bool antialias = false;
  /// Gives the weight of the taps outside the input to the others, in place of repeating the edge.
  bool excludes_outside = false;
  /// The output wherever a crop leaves the input.
  std::optional<double> extrapolation;
};

/// Integers are interpolated as floats, and rounded back.
Value resize(Builder& b, Value x, const std::vector<ResizedAxis>& axes, const Resampling& how);

}  // namespace webkiln
