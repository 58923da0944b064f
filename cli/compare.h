#pragma once

#include <string>

#include "transpiler/ir/tensor.h"

namespace webkiln {

/// A float may be off by `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Comparison {
  /// Empty if the tensors match.
  std::string mismatch;
  /// Infinite if their shapes differ, or one has a NaN or an infinity that the other lacks.
  double largest_error = 0;
};

/// Integers and booleans must be equal. So must NaNs and infinities, at any tolerance.
Comparison compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance);

std::string describe_element(const Tensor& tensor, std::int64_t position);

/// The largest finite absolute value.
double largest_magnitude(const Tensor& tensor);

}  // namespace webkiln
