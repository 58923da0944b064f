#pragma once

#include "kernel.h"
#include "panel.h"
#include "scratch.h"

using scratch_layout::patch_stride;

/// Copies the windows around output pixels `top` to `bottom` into the rows of a matrix, `stride` apart.
void gather_patches(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                    int stride);

/// Neighbouring windows overlap, so it is less to copy the lines that they lie on, with their padding.
struct Lines {
  static constexpr int kMostRows = 200;
  static constexpr int kMostRuns = 64;

  /// Of the runs that make a row.
  int length, count;
  int rows[kMostRows];
  int offsets[kMostRuns];
};

/// Copies those lines for the output pixels from `top` to `bottom`, unless that saves little. It takes no more room
/// than their patches would.
bool gather_lines(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                  Lines& lines);
