#include "gemm.h"

#include "patches.h"

namespace {

/// The epilogue follows after this many columns, which are then still in cache.
constexpr int kStripColumns = 64;
constexpr int kFewestPackedColumns = 64;
/// Fewer weights than this stay in cache from one block to the next.
constexpr int kFewestColdWeights = 1 << 14;

void run_block(const Gemm& gemm, int batch, int top, int bottom, int left, int right, float* scratch) {
  // A few rows gain little from keeping a piece of a panel in cache, and memory streams best in one run.
  const bool streams = bottom - top <= kMostStreamingRows && !gemm.decode;
  const int pieces = streams ? 1 : max(ceil_div(gemm.depth, kMostDepth), 1);
  const int piece_depth = round_up(ceil_div(gemm.depth, pieces), 32);
  float* const packed = scratch + kMostDepth * kPanelWidth;
  GemmOperands operands;
  gemm.locate(batch, operands);
  const float* input = operands.input + top * gemm.input_stride;
  int input_stride = gemm.input_stride;
  if (gemm.patches != nullptr) {
    float* const staged = packed + (bottom - top) * min(gemm.depth, piece_depth);
    input_stride = patch_stride(gemm.depth);
    gather_patches(*gemm.patches, operands.input, gemm.input_stride, top, bottom, staged, input_stride);
    input = staged;
  }
  if (gemm.multiply_row && bottom - top == 1) {
    const int start = left;
    for (; left + kRowColumns <= right; left += kRowColumns) {
      float* const output = operands.output + top * gemm.output_stride + left;
      gemm.multiply_row(batch, input, left / kRowColumns, output);
      for (int i = 0; i < kRowColumns; i += kLanes) {
        const Floats sum = load(output + i) + (operands.bias != nullptr ? load(operands.bias + left + i) : Floats{});
        store(output + i, min(max(sum, splat(gemm.clamp.low)), splat(gemm.clamp.high)));
      }
    }
    if (gemm.epilogue) gemm.epilogue(batch, top, bottom, start, left);
  }
  const bool is_cold = !gemm.decode && gemm.columns * gemm.depth >= kFewestColdWeights;
  const float* const cold_weights_end =
      is_cold ? operands.weights + round_up(gemm.columns, kPanelWidth) * gemm.depth : nullptr;
  const int step = gemm.decode ? kPanelWidth : (bottom - top == 1 ? right - left : kStripColumns);
  for (int first = 0; first == 0 || first < gemm.depth; first += max(piece_depth, 1)) {
    const int last = min(first + piece_depth, gemm.depth);
    const bool is_packed = right - left >= kFewestPackedColumns && can_pack(bottom - top, last - first);
    if (is_packed) pack_rows(input + first, input_stride, bottom - top, last - first, packed);
    int finished = left;
    for (int column = left; column < right; column += step) {
      const int stop = min(column + step, right);
      if (gemm.decode) gemm.decode(batch, column / kPanelWidth, first, last, scratch);
      multiply({.input = is_packed ? packed : input + first,
                .input_stride = is_packed ? last - first : input_stride,
                .weights = gemm.decode ? scratch : operands.weights + column * gemm.depth + first * kPanelWidth,
                .panel_stride = gemm.depth * kPanelWidth,
                .output = operands.output + top * gemm.output_stride + column,
                .output_stride = gemm.output_stride,
                .rows = bottom - top,
                .columns = stop - column,
                .depth = last - first,
                .resumes = first > 0,
                .bias = operands.bias != nullptr ? operands.bias + column : nullptr,
                .clamp = last == gemm.depth ? gemm.clamp : Clamp{},
                .is_packed = is_packed,
                .cold_weights_end = cold_weights_end});
      if (gemm.epilogue && last == gemm.depth && (stop == right || stop - finished >= kStripColumns)) {
        gemm.epilogue(batch, top, bottom, finished, stop);
        finished = stop;
      }
    }
  }
}

}  // namespace

void run_gemm(const Gemm& gemm, int begin, int end, float* scratch) {
  for_each_block({gemm.rows, gemm.columns, gemm.row_blocks, gemm.unit_columns}, begin, end,
                 [&](int batch, int top, int bottom, int left, int right) {
                   run_block(gemm, batch, top, bottom, left, right, scratch);
                 });
}
