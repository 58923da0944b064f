#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "transpiler/builder/convolution.h"

// From a model's strides and padding to the Slides of a convolution or a pool.

namespace webkiln {

enum class Padding : std::uint8_t {
  Explicit,
  // As much as gives ceil(extent / stride) windows. They differ in which end gets more of an odd amount.
  SameMoreAfter,
  SameMoreBefore,
};

/// The lists are for the spatial axes. An empty one means no stride, dilation or padding.
struct Sliding {
  std::vector<std::int64_t> strides;
  std::vector<std::int64_t> dilations;
  /// The amounts before each axis, and then those after.
  std::vector<std::int64_t> pads;
  Padding padding = Padding::Explicit;
  /// Whether a last window that reaches past the padding counts.
  bool rounds_up = false;
};

/// `values`, which must be `count` integers of at least `least`. An empty list stands for that many of `least`.
std::vector<std::int64_t> window_list(std::vector<std::int64_t> values, std::string_view name, std::size_t count,
                                      std::int64_t least);

/// The strides, dilations and explicit pads for windows of these sizes. It leaves `count` unset.
Slides declared_slides(const Sliding& sliding, const Shape& sizes);
/// How windows of these sizes slide over these extents.
Slides slides_over(Builder& b, const Sliding& sliding, const Shape& extents, const Shape& sizes);

/// Requires `gradient` to have the type and the shape of this convolution's output.
void require_gradient_of(Builder& b, Value gradient, Value image, Value filter, const Slides& slides,
                         std::int64_t groups);

}  // namespace webkiln
