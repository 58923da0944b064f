#include "pruned_gemm.h"

#include "scratch.h"

namespace {

constexpr int kMostVectors = kPrunedTileRows / kLanes;

struct Weight {
  float value;
  /// Where its step of k is in the transposed tile, in bytes.
  i32 place;
};

/// Gives each step of k its own kPrunedTileRows floats. One more step holds NaN for each row that is not all finite,
/// and otherwise zero: the weights that are skipped would have made NaN of it.
__attribute__((noinline)) void transpose_tile(const PrunedGemm& gemm, int top, int count, int height, float* tile) {
  const int depth = gemm.depth;
  for (int first = 0; first < height; first += kLanes, tile += kLanes) {
    const float* rows[kLanes];
#pragma unroll
    for (int i = 0; i < kLanes; ++i) rows[i] = gemm.input + (top + min(first + i, count - 1)) * gemm.input_stride;
    Floats taint = {};
    for (int at = 0; at < depth; at += kLanes) {
      const int k = min(at, depth - kLanes);
      Floats block[kLanes] = {load(rows[0] + k), load(rows[1] + k), load(rows[2] + k), load(rows[3] + k)};
      transpose(block);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) store(tile + (k + i) * kPrunedTileRows, block[i]);
      taint = multiply_add((block[0] + block[1]) + (block[2] + block[3]), Floats{}, taint);
    }
    store(tile + depth * kPrunedTileRows, taint);
  }
}

/// Writes the sums of `count` columns, each as kPrunedTileRows floats.
template <int Vectors>
__attribute__((noinline)) void sum_columns(const PrunedGemm& gemm, const float* tile, int left, int count, float* to) {
  const i32* const ends = gemm.weights;
  const auto* const weights =
      reinterpret_cast<const Weight*>(ends + scratch_layout::PrunedList<int>(gemm.columns, 0).weights);
  const float* const taints = tile + gemm.depth * kPrunedTileRows;
  const Weight* weight = weights + ends[left];
  for (int column = left; column < left + count; ++column, to += kPrunedTileRows) {
    const Floats bias = splat(gemm.bias != nullptr ? gemm.bias[column] : 0.0F);
    Floats sums[Vectors];
#pragma unroll
    for (int i = 0; i < Vectors; ++i) sums[i] = bias + load(taints + i * kLanes);
#pragma clang loop unroll(disable)
    for (const Weight* const stop = weights + ends[column + 1]; weight != stop; ++weight) {
      Floats value = splat(weight->value);
      const auto* step = reinterpret_cast<const float*>(reinterpret_cast<const u8*>(tile) + weight->place);
      pin(value), pin(step);
#pragma unroll
      for (int i = 0; i < Vectors; ++i) {
        sums[i] = multiply_add(value, load(step + i * kLanes), sums[i]);
        pin(sums[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < Vectors; ++i) store(to + i * kLanes, sums[i]);
  }
}

/// The opposite of `transpose_tile`, for a whole number of vectors of columns.
__attribute__((noinline)) void store_columns(const PrunedGemm& gemm, const float* sums, int columns, int rows,
                                             float* output) {
  const Floats lowest = splat(gemm.clamp.low);
  const Floats highest = splat(gemm.clamp.high);
  for (int first = 0; first < rows; first += kLanes) {
    float* lines[kLanes];
#pragma unroll
    for (int i = 0; i < kLanes; ++i) lines[i] = output + min(first + i, rows - 1) * gemm.output_stride;
    const float* from = sums + first;
    for (int column = 0; column < columns; column += kLanes, from += kLanes * kPrunedTileRows) {
      Floats block[kLanes];
#pragma unroll
      for (int i = 0; i < kLanes; ++i) block[i] = min(max(load(from + i * kPrunedTileRows), lowest), highest);
      transpose(block);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) store(lines[i] + column, block[i]);
    }
  }
}

}  // namespace

void list_weights(const float* panels, int columns, int depth, i32* list) {
  auto* const weights = reinterpret_cast<Weight*>(list + scratch_layout::PrunedList<int>(columns, 0).weights);
  int count = list[0] = 0;
  for (int column = 0; column < columns; ++column) {
    const float* from = panels + column / kPanelWidth * depth * kPanelWidth + column % kPanelWidth;
    for (int k = 0; k < depth; ++k, from += kPanelWidth) {
      if (*from != 0) weights[count++] = {*from, k * kPrunedTileRows * int{sizeof(float)}};
    }
    list[column + 1] = count;
  }
}

void run_pruned_gemm(const PrunedGemm& gemm, int begin, int end, float* scratch) {
  float* const sums = scratch + scratch_layout::PrunedGemm<int>(gemm.depth).sums;
  const int tile_rows = round_up(ceil_div(gemm.rows, gemm.tiles), kLanes);
  for (int top = begin * tile_rows; top < min(end * tile_rows, gemm.rows); top += tile_rows) {
    const int rows = min(tile_rows, gemm.rows - top);
    const bool is_tall = rows > (kMostVectors - 1) * kLanes;
    // Every lane that is multiplied holds a real row, since a stale subnormal would be very slow.
    transpose_tile(gemm, top, rows, (is_tall ? kMostVectors : kMostVectors - 1) * kLanes, scratch);
    for (int at = 0; at < gemm.columns;) {
      // The last columns overlap those before them, to be a whole vector.
      const int count = min(max((gemm.columns - at) & -kLanes, kLanes), kPrunedStrip);
      const int left = min(at, gemm.columns - count);
      at += count;
      if (is_tall) {
        sum_columns<kMostVectors>(gemm, scratch, left, count, sums);
      } else {
        sum_columns<kMostVectors - 1>(gemm, scratch, left, count, sums);
      }
      store_columns(gemm, sums, count, rows, gemm.output + top * gemm.output_stride + left);
    }
    if (gemm.epilogue) gemm.epilogue(0, top, top + rows, 0, gemm.columns);
  }
}
