// 3x3 convolutions of stride 1 by Winograd's minimal filtering. A tile of Side x Side outputs takes (Side + 2)^2
// products for each pair of channels, not 9 Side^2.
#pragma once

#include "panel.h"

/// A unit is one strip of one of the `tile_blocks`, strips first, or a few tiles if there is one strip.
/// Both channel counts are multiples of the lanes.
struct Winograd {
  const float* input;
  /// [strips, (side + 2)^2, panels of a strip, input channels, kPanelWidth].
  const float* weights;
  const float* bias;
  float* output;
  Patches image;
  int images, columns, input_stride, output_stride;
  int tile_blocks;
  Clamp clamp = {};
  Epilogue epilogue = {};
};

// One for each side, so that a model carries only the transforms that it uses.
EXPORTED("run_winograd_2")
void run_winograd_2(const Winograd& layer, int begin, int end, float* scratch);
EXPORTED("run_winograd_4")
void run_winograd_4(const Winograd& layer, int begin, int end, float* scratch);
