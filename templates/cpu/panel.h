// The innermost product, which Gemm, Winograd and attention share.
#pragma once

#include "kernel.h"

/// Where a strip's sums start if there is no bias.
inline constexpr float kZeros[kMostStripColumns] = {};

/// How rows are cut into tiles. Tiles of one or two rows wait on their own sums, so leftover rows borrow from full
/// tiles to make fours.
struct Tiling {
  INLINE explicit Tiling(int rows) {
    const int rest = rows % kTileRows;
    fours = rest == 0 ? 0 : min(kTileRows - rest, rows / 4);
    fives = (rows - fours * 4) / kTileRows;
    last = rows - fours * 4 - fives * kTileRows;
  }
  int fives, fours, last;
};

/// Narrow registers pass over a block's rows so often that it pays to lay them out as one stream: for each tile, for
/// each four steps of k, four floats of each row.
constexpr bool kPacksRows = kMostLanes == kLanes;
constexpr int kFewestPackedColumns = 64;

INLINE bool can_pack(int rows, int depth) { return kPacksRows && depth % kLanes == 0 && Tiling(rows).last == 0; }
void pack_rows(const float* input, int stride, int rows, int depth, float* to);

/// Rows that are not a matrix: each is `count` runs of floats, which lie at its own offset plus each run's.
struct Runs {
  const int* rows = nullptr;
  const int* offsets = nullptr;
  int count = 1;
};

/// output[rows, columns] = clamp(start + input[rows, depth] x weights[depth, columns]).
struct Product {
  const float* input;
  int input_stride;
  /// Panels of [depth, kPanelWidth], `panel_stride` apart. The last is whole even where `columns` ends inside it.
  const float* weights;
  int panel_stride;
  float* output;
  int output_stride;
  int rows, columns, depth;
  /// Where the sums start: the output as it is, else this bias, which is whole panels long, else zero.
  bool resumes = false;
  const float* bias = nullptr;
  Clamp clamp = {};
  /// Whether the input is as `pack_rows` leaves it. Its stride is then the depth that was packed.
  bool is_packed = false;
  /// Set where the weights come from main memory and go on, in the same stride, up to here.
  const float* cold_weights_end = nullptr;
  /// Where these are set, `depth` is that of one run, and no tile may be shorter than four rows.
  Runs runs = {};
};

void multiply(const Product& product);

/// A unit is `unit_columns` columns of one of a batch's `row_blocks`, columns first. Where that is 0, a unit is all
/// columns of one tile of rows, and a batch's last takes the rows left over.
struct Blocking {
  int rows, columns, row_blocks, unit_columns;
  int tile_rows = kTileRows;
};

/// Calls `run(batch, top, bottom, left, right)`. Neighbouring units run as one block where they can, so that its rows
/// are prepared once and its weights read once.
template <typename Run>
INLINE void for_each_block(const Blocking& blocking, int begin, int end, const Run& run) {
  const auto [rows, columns, row_blocks, unit_columns, tile_rows] = blocking;
  const int block_rows = round_up(ceil_div(rows, row_blocks), tile_rows);
  const bool is_by_rows = unit_columns == 0;
  const int across = is_by_rows ? max(rows / tile_rows, 1) : ceil_div(columns, unit_columns);
  for (int unit = begin; unit < end;) {
    const int line = unit / across;
    const int first = unit - line * across;
    const int stop = min(end - line * across, across);
    int top = is_by_rows ? first * tile_rows : line % row_blocks * block_rows;
    const int bottom = is_by_rows ? (stop == across ? rows : stop * tile_rows) : min(top + block_rows, rows);
    while (top < bottom) {
      const int height = round_up(ceil_div(bottom - top, ceil_div(bottom - top, block_rows)), tile_rows);
      run(is_by_rows ? line : line / row_blocks, top, min(top + height, bottom), first * unit_columns,
          is_by_rows ? columns : min(stop * unit_columns, columns));
      top += height;
    }
    unit += stop - first;
  }
}
