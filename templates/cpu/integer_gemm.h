// A product of 8-bit codes, summed exactly in integers. It reads the same floats and the same panels as a Gemm does.
#pragma once

#include "panel.h"

struct IntegerGemmOperands {
  const float* input;
  /// Panels of [depth, kPanelWidth] bytes.
  const void* weights;
  const float* bias;
  float* output;
};

/// output = input x ((weights - zero) * scale) + bias. Its units are a Gemm's.
struct IntegerGemm {
  int rows, columns, depth;
  int input_stride, output_stride;
  int row_blocks, unit_columns;
  const Patches* patches = nullptr;
  Clamp clamp = {};
  Callback<int, IntegerGemmOperands&> locate;
  Epilogue epilogue = {};
  bool has_unsigned_weights;
  /// Whether to round each row of the input to 256 steps. Otherwise it holds whole numbers, within 255 of each other
  /// and of zero.
  bool rounds_input;
  /// Makes the output round((input x (weights - zero) + bias) * scale), for whole zeros and a whole input.
  bool rounds_output;
  /// Whether no input is below `least_input`, or over 255 above it, and no row's sum is needed. Rows then go
  /// unmeasured.
  bool has_known_input;
  int least_input;
  /// Writes the zeros and the scales of one panel's columns: (batch, panel, zeros, scales).
  Callback<int, int, float*, float*> describe;
};

EXPORTED("run_integer_gemm")
void run_integer_gemm(const IntegerGemm& gemm, int begin, int end, float* scratch);
