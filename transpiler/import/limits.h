#pragma once

#include <cstdint>
#include <limits>

#include "transpiler/ir/shape.h"

// What a model may ask for. docs/importing.md states the same figures.

namespace webkiln {

/// With functions expanded and loops unrolled.
inline constexpr std::int64_t kMaxNodes = 1'000'000;
/// Of subgraphs and function calls together.
inline constexpr int kMaxNesting = 32;
/// Kernels index with 32 bits.
inline constexpr std::int64_t kMaxElements = std::numeric_limits<std::int32_t>::max();
/// Of a list that configures an operator, such as a shape or the sizes of a Split.
inline constexpr std::int64_t kMaxListLength = 4096;
/// Of a sparse tensor, which importing must make dense.
inline constexpr std::int64_t kMaxGeneratedElements = std::int64_t{1} << 24;

/// Throws a model Error for a shape of too many axes, or of provably too many elements.
void check_tensor_limits(const Shape& shape);

}  // namespace webkiln
