#pragma once

#include "kernel.h"

/// The distance between gathered patches of `depth` floats.
INLINE int patch_stride(int depth) { return round_up(depth, kLanes) + kPatchSlack - kLanes; }

/// Copies the windows around output pixels `top` to `bottom` into the rows of a matrix, `stride` apart.
void gather_patches(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                    int stride);
