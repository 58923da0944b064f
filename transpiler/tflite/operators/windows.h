#pragma once

#include "transpiler/builder/convolution.h"
#include "transpiler/import/call.h"

// Images have their channels last, and the shared operations take them first. The views between the two cancel.

namespace webkiln::tflite {

/// A float input of this rank, with its channels on axis 1.
Value image_input(Builder& b, const Call& call, std::size_t position, int rank = 4);
Value channels_last(Builder& b, Value image);

/// How the call's options slide windows of these sizes over these extents.
Slides slides_of(Builder& b, const Call& call, const Shape& extents, const Shape& sizes);

}  // namespace webkiln::tflite
