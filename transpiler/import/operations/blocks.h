#pragma once

#include <cstdint>

#include "transpiler/builder/builder.h"
#include "transpiler/import/operations/shaping.h"

// Moving blocks of pixels between the spatial axes and another.

namespace webkiln {

// On images [N, C, H, W]. A channel is split as (row, column, depth), or with `depth_first` as (depth, row, column).
Value depth_to_space(Builder& b, Value source, std::int64_t block, bool depth_first = false);
Value space_to_depth(Builder& b, Value source, std::int64_t block, bool depth_first = false);

// `sizes` and `margins` are for the axes from 1 on. The first pads by the margins, and the second crops by them.
Value space_to_batch(Builder& b, Value source, const Shape& sizes, const Margins& margins);
Value batch_to_space(Builder& b, Value source, const Shape& sizes, const Margins& margins);

}  // namespace webkiln
