#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "transpiler/builder/builder.h"

// Convolutions over any number of spatial axes, with channels first.

namespace webkiln {

/// How a window slides along one spatial axis: window `w` puts its tap `t` on input `position(w, t)`.
struct Slide {
  Dim size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Dim pad_before;
  Dim pad_after;
  /// How many windows there are.
  Dim count;

  [[nodiscard]] Dim position(const Dim& window, const Dim& tap) const {
    return window * stride + tap * dilation - pad_before;
  }
  /// The distance from the first tap to just past the last.
  [[nodiscard]] Dim span() const { return (size - 1) * dilation + 1; }
};

using Slides = std::vector<Slide>;

Shape window_sizes(const Slides& slides);
Shape window_counts(const Slides& slides);
/// The input position under each tap of a window.
Index tap_position(const Slides& slides, const Index& window, const Index& tap);
/// Whether `position` lies in a tensor of these extents.
Expr inside(const Index& position, const Shape& extents);

/// Image [N, C, ...] and filter [M, C / groups, ...] give [N, M, ...].
Value convolution(Builder& b, Value image, Value filter, const Slides& slides, std::int64_t groups,
                  const MatMul& settings = {});

/// The adjoint of `convolution` in its image: `source` [N, M, windows...] and filter [M, C / groups, ...] give
/// [N, C, extents...].
Value transposed_convolution(Builder& b, Value source, Value filter, const Slides& slides, std::int64_t groups,
                             const Shape& extents, const MatMul& settings = {});

/// The adjoint of `convolution` in its filter: `gradient` [N, M, windows...] and image [N, C, ...] give
/// [M, C / groups, ...].
Value filter_gradient(Builder& b, Value gradient, Value image, const Slides& slides, std::int64_t groups);

/// Adds a vector along axis 1, if there is one.
Value add_channel_bias(Builder& b, Value source, std::optional<Value> bias);

}  // namespace webkiln
