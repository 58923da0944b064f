#pragma once

#include "transpiler/builder/convolution.h"
#include "transpiler/import/call.h"

namespace webkiln {

/// A list of `count` integers, none below `least`, which is also what they are when it is left out.
Integers window_attribute(const Call& call, std::string_view attribute, std::size_t count, std::int64_t least);
std::string auto_pad_of(const Call& call);
std::int64_t group_count(const Call& call);
/// The spatial extents of a filter, checked against the image's rank and "kernel_shape".
Shape filter_window(Builder& b, const Call& call, Value image, Value filter);

/// Reads strides, dilations and pads for windows of these sizes. It leaves `count` unset and ignores auto_pad.
Slides declared_slides(const Call& call, const Shape& sizes);

/// How windows of these sizes slide over these extents, by strides, dilations, pads, auto_pad and ceil_mode.
Slides slides_over(Builder& b, const Call& call, const Shape& extents, const Shape& sizes);

/// The convolution that the call's attributes describe, without a bias.
Value convolve(Builder& b, const Call& call, Value image, Value filter);

}  // namespace webkiln
