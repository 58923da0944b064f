#pragma once

#include "transpiler/onnx/call.h"

namespace webkiln {

/// Float32 draws from (0, 1). Each is a hash of its position, of the call's seed, and of how many runs and passes of
/// loops came before it, so every backend gives the same ones. Two uses of this function draw independently.
Value random_uniform(Builder& b, const Call& call, const Shape& shape);

}  // namespace webkiln
