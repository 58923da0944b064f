#include "gemm.h"

#include "patches.h"
#include "sparse.h"

namespace {

/// The epilogue follows after this many columns, which are then still in cache.
constexpr int kStripColumns = 64;
/// One strip of the widest registers.
constexpr int kDecodedColumns = 2 * kMostLanes;
/// Fewer weights than this stay in cache from one block to the next.
constexpr int kFewestColdWeights = 1 << 14;

/// Some rows and columns of one batch's output.
struct Block {
  int batch, top, bottom, left, right;
  GemmOperands operands;
  /// The block's first row of the input.
  const float* input;
  int input_stride;
  float* decoded;
  float* rearranged;
};

/// Does the columns of a lone row that fill whole groups, and returns where they end.
int multiply_decoding(const Gemm& gemm, const Block& block) {
  const float* const bias = block.operands.bias;
  int left = block.left;
  for (; left + kRowColumns <= block.right; left += kRowColumns) {
    float* const output = block.operands.output + block.top * gemm.output_stride + left;
    gemm.multiply_row(block.batch, block.input, left / kRowColumns, output);
    for (int i = 0; i < kRowColumns; i += kLanes) {
      const Floats sum = load(output + i) + (bias != nullptr ? load(bias + left + i) : Floats{});
      store(output + i, min(max(sum, splat(gemm.clamp.low)), splat(gemm.clamp.high)));
    }
  }
  if (gemm.epilogue && left > block.left) gemm.epilogue(block.batch, block.top, block.bottom, block.left, left);
  return left;
}

/// Adds the steps of k from `first` to `last`, and finishes the block if they are its last.
void multiply_piece(const Gemm& gemm, const Block& block, int first, int last) {
  const auto [input, weights, bias, output] = block.operands;
  const int rows = block.bottom - block.top;
  const int columns = block.right - block.left;
  const int depth = last - first;
  const bool is_cold = !gemm.decode && gemm.columns * gemm.depth >= kFewestColdWeights;
  Product product = {
      .input = block.input + first,
      .input_stride = block.input_stride,
      .panel_stride = (gemm.decode ? depth : gemm.depth) * kPanelWidth,
      .output_stride = gemm.output_stride,
      .rows = rows,
      .depth = depth,
      .resumes = first > 0,
      .clamp = last == gemm.depth ? gemm.clamp : Clamp{},
      .cold_weights_end = is_cold ? weights + round_up(gemm.columns, kPanelWidth) * gemm.depth : nullptr};

  SparseRows sparse;
  int sparse_end = block.left;
  if (kPacksRows && gemm.skips_zeros && is_sparse(product.input, product.input_stride, rows, columns, depth)) {
    sparse = compact_rows(product.input, product.input_stride, rows, depth, block.rearranged);
    sparse_end += columns / kSparseColumns * kSparseColumns;
  } else if (columns >= kFewestPackedColumns && can_pack(rows, depth)) {
    pack_rows(product.input, product.input_stride, rows, depth, block.rearranged);
    product.input = block.rearranged;
    product.input_stride = depth;
    product.is_packed = true;
  }

  const int step = rows == 1 ? columns : kStripColumns;
  for (int column = block.left, finished = column; column < block.right;) {
    const bool skips = column < sparse_end;
    const int most = gemm.decode ? (skips ? kSparseColumns : kDecodedColumns) : step;
    product.columns = min(most, (skips ? sparse_end : block.right) - column);
    for (int i = 0; gemm.decode && i < product.columns; i += kPanelWidth)
      gemm.decode(block.batch, (column + i) / kPanelWidth, first, last, block.decoded + i * depth);
    product.weights = gemm.decode ? block.decoded : weights + column * gemm.depth + first * kPanelWidth;
    product.output = output + block.top * gemm.output_stride + column;
    product.bias = bias != nullptr ? bias + column : nullptr;
    if (skips) {
      multiply_sparse(sparse, product);
    } else {
      multiply(product);
    }
    column += product.columns;
    if (gemm.epilogue && last == gemm.depth && (column == block.right || column - finished >= kStripColumns)) {
      gemm.epilogue(block.batch, block.top, block.bottom, finished, column);
      finished = column;
    }
  }
}

bool multiply_lines(const Gemm& gemm, int batch, int top, int bottom, int left, int right, float* scratch) {
  GemmOperands operands;
  gemm.locate(batch, operands);
  const auto [input, weights, bias, output] = operands;
  const int rows = bottom - top;
  Lines lines;
  if (Tiling(rows).last != 0 || !gather_lines(*gemm.patches, input, gemm.input_stride, top, bottom, scratch, lines))
    return false;
  multiply({.input = scratch,
            .weights = weights + left * gemm.depth,
            .panel_stride = gemm.depth * kPanelWidth,
            .output = output + top * gemm.output_stride + left,
            .output_stride = gemm.output_stride,
            .rows = rows,
            .columns = right - left,
            .depth = lines.length,
            .bias = bias != nullptr ? bias + left : nullptr,
            .clamp = gemm.clamp,
            .runs = {lines.rows, lines.offsets, lines.count}});
  if (gemm.epilogue) gemm.epilogue(batch, top, bottom, left, right);
  return true;
}

void run_block(const Gemm& gemm, int batch, int top, int bottom, int left, int right, float* scratch) {
  Block block = {.batch = batch, .top = top, .bottom = bottom, .left = left, .right = right, .decoded = scratch};
  gemm.locate(batch, block.operands);
  block.input = block.operands.input + top * gemm.input_stride;
  block.input_stride = gemm.input_stride;
  const scratch_layout::Gemm<int> layout(bottom - top, gemm.depth,
                                         {bool(gemm.decode), gemm.patches != nullptr, gemm.skips_zeros});
  block.rearranged = scratch + layout.rearranged;
  if (gemm.patches != nullptr) {
    float* const patches = scratch + layout.patches;
    block.input = patches;
    block.input_stride = patch_stride(gemm.depth);
    gather_patches(*gemm.patches, block.operands.input, gemm.input_stride, top, bottom, patches, block.input_stride);
  }
  if (gemm.multiply_row && bottom - top == 1) block.left = multiply_decoding(gemm, block);
  // A few rows gain little from keeping a piece of a panel in cache, and memory streams best in one run.
  const bool streams = bottom - top <= kMostStreamingRows && !gemm.decode;
  const int pieces = streams ? 1 : max(ceil_div(gemm.depth, kMostDepth), 1);
  const int piece_depth = max(round_up(ceil_div(gemm.depth, pieces), 32), 1);
  for (int first = 0; first == 0 || first < gemm.depth; first += piece_depth)
    multiply_piece(gemm, block, first, min(first + piece_depth, gemm.depth));
}

}  // namespace

void run_gemm(const Gemm& gemm, int begin, int end, float* scratch) {
  for_each_block({gemm.rows, gemm.columns, gemm.row_blocks, gemm.unit_columns}, begin, end,
                 [&](int batch, int top, int bottom, int left, int right) {
                   run_block(gemm, batch, top, bottom, left, right, scratch);
                 });
}

void run_gemm_on_lines(const Gemm& gemm, int begin, int end, float* scratch) {
  for_each_block({gemm.rows, gemm.columns, gemm.row_blocks, gemm.unit_columns}, begin, end,
                 [&](int batch, int top, int bottom, int left, int right) {
                   if (!multiply_lines(gemm, batch, top, bottom, left, right, scratch))
                     run_block(gemm, batch, top, bottom, left, right, scratch);
                 });
}
