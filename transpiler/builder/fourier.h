#pragma once

#include "transpiler/builder/builder.h"

namespace webkiln {

/// A discrete Fourier transform.
struct Transform {
  Dim length;
  bool inverse = false;
  /// The spectrum is that of a real signal, and holds only the first half.
  bool onesided = false;

  [[nodiscard]] bool gives_real() const { return inverse && onesided; }
  [[nodiscard]] Dim half() const { return floor_div(length, 2) + 1; }
};

/// Transforms `lines` [rows, samples, 1 or 2] to [rows, outputs, 1 or 2]. Missing samples are zeros.
///
/// A long transform of a known length is split into short ones, each a matrix product, which every backend runs near
/// its peak. Any other is worked out as the plain sum.
Value fourier_transform(Builder& b, Value lines, const Transform& transform);

}  // namespace webkiln
