// 3x3 convolutions of stride 1 by Winograd's minimal filtering. A tile of Side x Side outputs takes (Side + 2)^2
// products for each pair of channels, not 9 Side^2.
#pragma once

#include "panel.h"

/// A unit is one strip of one of the `tile_blocks`, strips first. Both channel counts are multiples of the lanes.
struct Winograd {
  const float* input;
  /// [strips, (side + 2)^2, panels of a strip, input channels, kPanelWidth].
  const float* weights;
  const float* bias;
  float* output;
  Patches image;
  int images, columns, input_stride, output_stride;
  /// 2 or 4.
  int side;
  int tile_blocks;
  Clamp clamp = {};
  Epilogue epilogue = {};
};

EXPORTED("run_winograd")
void run_winograd(const Winograd& layer, int begin, int end, float* scratch);
