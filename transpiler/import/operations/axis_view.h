#pragma once

#include "transpiler/builder/builder.h"

namespace webkiln {

/// A shape seen as [outer, length, inner] around one axis, which may be known only at run time.
class AxisView {
 public:
  /// A negative `axis` counts from the end. It must be one of the first `choices` axes.
  AxisView(Builder& b, Shape shape, const Dim& axis, int choices);

  Dim outer = 0;
  Dim length = 0;
  Dim inner = 0;

  /// The shape with another extent along the axis.
  [[nodiscard]] Shape with_length(const Dim& extent) const;

 private:
  Shape shape_;
  Dim axis_;
  int choices_;
};

/// The lines along the axis as the rows of a matrix [outer * inner, length].
Value lines_of(Builder& b, Value source, const AxisView& view);
/// The opposite of `lines_of`, for lines of any length.
Value from_lines(Builder& b, Value lines, const AxisView& view);

}  // namespace webkiln
