#pragma once

#include <cstdint>

#include "transpiler/builder/reductions.h"

// Normalisations of floats, which have their channels on axis 1.

namespace webkiln {

Value inverse_deviation(Builder& b, Value variance, double epsilon);
/// A parameter in `like`'s type, shaped to broadcast against it from axis 1 on.
Value per_channel(Builder& b, Value parameter, Value like);
/// source * scale + shift.
Value affine(Builder& b, Value source, Value scale, Value shift);

/// `statistics` must broadcast against `source`, as `per_channel` and `moments` give them.
Value batch_norm(Builder& b, Value source, const Moments& statistics, Value scale, Value bias, double epsilon);

/// Divides by (bias + weight * the sum of squares over `size` neighbouring channels) ^ exponent.
struct ResponseNorm {
  std::int64_t size = 1;
  double bias = 1;
  double weight = 1;
  double exponent = 1;
};

Value response_norm(Builder& b, Value source, const ResponseNorm& norm);

Value log_softmax(Builder& b, Value source, int axis);

}  // namespace webkiln
