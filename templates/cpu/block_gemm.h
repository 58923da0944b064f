// A product of 4-bit weights and an input that is rounded to 8 bits, with a scale for each run of kRunLength.
// A run that holds an infinity or a NaN makes its row NaN.
#pragma once

#include "block_layout.h"
#include "panel.h"

struct BlockGemmOperands {
  const float* input;
  /// Panels of [words, kPanelWidth], for whole runs. A word has eight unsigned codes, the first in its lowest bits.
  const void* weights;
  const float* bias;
  float* output;
  /// Panels of [runs, kPanelWidth], unless `write_scales` gives them.
  const float* scales;
};

/// output = input x ((weights - zero point) * scale) + bias. Its units are a Gemm's.
struct BlockGemm {
  int rows, columns, depth;
  int input_stride, output_stride;
  int row_blocks, unit_columns;
  /// Always null.
  const Patches* patches = nullptr;
  Clamp clamp = {};
  Callback<int, BlockGemmOperands&> locate;
  Epilogue epilogue = {};
  /// That of all weights, unless `write_zero_points` gives them.
  float zero_point;
  /// Where set, each writes [runs, kPanelWidth] floats: (batch, panel, to).
  Callback<int, int, float*> write_zero_points = {};
  Callback<int, int, float*> write_scales = {};
};

EXPORTED("run_block_gemm")
void run_block_gemm(const BlockGemm& gemm, int begin, int end, float* scratch);
