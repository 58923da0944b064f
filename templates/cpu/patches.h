#pragma once

#include "kernel.h"
#include "scratch.h"

using scratch_layout::patch_stride;

/// Copies the windows around output pixels `top` to `bottom` into the rows of a matrix, `stride` apart.
void gather_patches(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                    int stride);
