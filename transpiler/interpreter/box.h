#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/ir/tensor.h"

// Rectangular parts of tensors.

namespace webkiln {

struct Span {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// A span of each axis.
using Box = std::vector<Span>;

Box whole_box(const std::vector<std::int64_t>& shape);
/// The smallest box that holds both.
Box hull(const Box& a, const Box& b);
std::vector<std::int64_t> extents_of(const Box& box);

/// That part of the tensor, in memory.
Tensor read_box(const Tensor& tensor, const Box& box);

/// A box whose elements, after the first `skipped`, are the `count` elements of the tensor from `first` on.
struct Cover {
  Box box;
  std::int64_t skipped = 0;
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// A few boxes that hold the elements from `first` up to `end`, in row-major order, and not many more.
std::vector<Cover> covers_of(const std::vector<std::int64_t>& shape, std::int64_t first, std::int64_t end);

}  // namespace webkiln
