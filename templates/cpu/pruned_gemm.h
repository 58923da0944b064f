// A product with weights that are mostly zero, as pruning leaves them. Its vectors run down the rows, so that each
// weight that is left costs only its own multiply-adds.
#pragma once

#include "kernel.h"

/// Lists the weights that are not zero, from whole panels. `list` is as `scratch_layout::PrunedList` lays it out.
EXPORTED("list_weights")
void list_weights(const float* panels, int columns, int depth, i32* list);

/// A unit is one of the `tiles` into which the rows are cut, of at most kPrunedTileRows.
struct PrunedGemm {
  const float* input;
  const i32* weights;
  const float* bias;
  float* output;
  int rows, columns, depth;
  int input_stride, output_stride;
  int tiles;
  Clamp clamp = {};
  Epilogue epilogue = {};
};

EXPORTED("run_pruned_gemm")
void run_pruned_gemm(const PrunedGemm& gemm, int begin, int end, float* scratch);
