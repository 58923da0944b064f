// A product that skips the zeros of its input, as a ReLU leaves them. With finite weights its sums are the dense
// product's, bit for bit.
#pragma once

#include "panel.h"

/// The columns that are summed at once: a row has only these to hide the latency of its multiply-adds.
constexpr int kSparseColumns = 4 * kPanelWidth;

struct Nonzero {
  float value;
  /// Where its weights are, in bytes from the run's first.
  i32 place;
};

/// The non-zero elements of some rows: for each run of steps of k, for each row.
struct SparseRows {
  Nonzero* elements;
  /// How many elements there are up to the end of each row of each run.
  i32* ends;
};

/// Judges by a sample of the rows whether skipping is faster.
bool is_sparse(const float* input, int stride, int rows, int columns, int depth);

SparseRows compact_rows(const float* input, int stride, int rows, int depth, float* memory);

/// As `multiply`, with `rows` in place of the product's input. Its columns are a multiple of kSparseColumns.
void multiply_sparse(const SparseRows& rows, const Product& product);
