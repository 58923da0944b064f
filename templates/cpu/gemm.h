#pragma once

#include "panel.h"

struct GemmOperands {
  const float* input;
  const float* weights;
  const float* bias;
  float* output;
};

/// Its units are a Blocking's.
struct Gemm {
  int rows, columns, depth;
  int input_stride, output_stride;
  int row_blocks, unit_columns;
  /// Where set, a block's rows are first gathered from an image.
  const Patches* patches = nullptr;
  Clamp clamp = {};
  /// Finds a batch's operands.
  Callback<int, GemmOperands&> locate;
  Epilogue epilogue = {};
  /// Whether zeros of the input may be skipped, which needs finite weights.
  bool skips_zeros = false;
  /// Where set, writes a part of one panel of the weights: (batch, panel, first k, last k, to).
  Callback<int, int, int, int, float*> decode = {};
  /// Where set, computes `kRowColumns` columns of a lone row, decoding as it goes: (batch, input, which columns, to).
  Callback<int, const float*, int, float*> multiply_row = {};
};

EXPORTED("run_gemm")
void run_gemm(const Gemm& gemm, int begin, int end, float* scratch);

/// For a convolution with packed weights. Where it can, it multiplies the image's lines and gathers no patches.
EXPORTED("run_gemm_on_lines")
void run_gemm_on_lines(const Gemm& gemm, int begin, int end, float* scratch);
