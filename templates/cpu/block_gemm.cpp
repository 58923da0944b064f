#include "block_gemm.h"

namespace {

/// How codes are multiplied. A 4-bit code is a valid second operand of every processor's byte dot product, and a run's
/// sums fit 16 bits: each lane gets 16 products of at most 15 * 127.
enum class Dot {
  /// Bytes, four to a 32-bit sum.
  Quads,
  /// Bytes, two to a 16-bit sum.
  Pairs,
  /// 16-bit numbers.
  Halves,
};

/// A vector has a word of each of its columns.
constexpr int kColumns = kMostLanes < kPanelWidth ? kMostLanes : kPanelWidth;
constexpr int kVectors = kPanelWidth / kColumns;
using Columns = Vector<i32, kColumns>;
using Sums = Vector<float, kColumns>;
using Shorts = Vector<u16, 2 * kColumns>;

constexpr int kRunWords = kRunLength / 8;
constexpr int kEpilogueColumns = 64;

/// The vectors of numbers that a vector of words is taken apart into.
template <Dot Kind>
constexpr int kParts = Kind == Dot::Halves ? 4 : 2;

/// One run of one row of the input.
template <Dot Kind>
struct Run {
  /// One for each part of each word of the weights.
  i32 words[kRunWords * kParts<Kind>];
  float scale;
  float minus_sum;
};
static_assert(sizeof(Run<Dot::Halves>) == kStagedRun * sizeof(i32));

template <Dot Kind>
INLINE void round_run(const float* from, Run<Kind>& run) {
  constexpr int kCount = kRunLength / kLanes;
  // As integers, magnitudes keep their order, and a NaN is the largest.
  const auto larger = [](Ints a, Ints b) { return __builtin_elementwise_max(a, b); };
  Ints top = {};
#pragma unroll
  for (int i = 0; i < kCount; ++i) top = larger(top, bit_cast<Ints>(load(from + i * kLanes)) & constant<0x7fffffff>());
  top = larger(top, __builtin_shufflevector(top, top, 2, 3, 0, 1));
  const float largest = bit_cast<Floats>(larger(top, __builtin_shufflevector(top, top, 1, 0, 3, 2)))[0];
  // Below this the inverse would overflow.
  const bool is_negligible = largest < 0x1p-120F;
  const Floats inverse = splat(is_negligible ? 0 : 127 / largest);
  run.scale = is_negligible ? 0 : largest * (1.0F / 127) + (largest - largest);

  Ints sum = {};
#pragma unroll
  for (int word = 0; word < kRunWords; ++word) {
    // The low 22 bits of these are the rounded numbers.
    const Ints early = bit_cast<Ints>(load(from + word * 8) * inverse + constant<kRounder>());
    const Ints late = bit_cast<Ints>(load(from + word * 8 + kLanes) * inverse + constant<kRounder>());
    sum += early + late;
    if constexpr (Kind == Dot::Halves) {
      store(run.words + word * 4,
            bit_cast<Ints>(__builtin_shufflevector(bit_cast<Vector<i16, 8>>(early), bit_cast<Vector<i16, 8>>(late), 0,
                                                   8, 2, 10, 4, 12, 6, 14)));
    } else {
      const auto bytes = __builtin_shufflevector(bit_cast<Vector<i8, 16>>(early), bit_cast<Vector<i8, 16>>(late), 0, 8,
                                                 16, 24, 4, 12, 20, 28, 0, 8, 16, 24, 4, 12, 20, 28);
      const i64 both = bit_cast<Vector<i64, 2>>(bytes)[0];
      __builtin_memcpy(run.words + word * 2, &both, sizeof(both));
    }
  }
  run.minus_sum = -static_cast<float>(static_cast<i16>(__builtin_reduce_add(sum)));
}

/// The row's runs are `stride` apart. The last is padded with zeros.
template <Dot Kind>
__attribute__((noinline)) void round_row(const float* row, int depth, Run<Kind>* to, int stride) {
  float padded[kRunLength];
  for (int k = 0; k < depth; k += kRunLength, to += stride) {
    const bool is_whole = k + kRunLength <= depth;
    for (int i = 0; !is_whole && i < kRunLength; ++i) padded[i] = k + i < depth ? row[k + i] : 0;
    round_run(is_whole ? row + k : padded, *to);
  }
}

template <Dot Kind>
INLINE Columns mask_of() {
  Columns mask = constant<Kind == Dot::Halves ? 0x000f000f : 0x0f0f0f0f, Columns>();
  pin(mask);
  return mask;
}

/// As bytes, part 0 has a word's even steps and part 1 its odd ones. As halves, part n has steps n and n + 4.
INLINE Columns part_of(Columns words, int part, Columns mask) {
  const Columns shifted = bit_cast<Columns>(bit_cast<Shorts>(words) >> static_cast<u16>(4 * part));
  return part == 3 ? shifted : shifted & mask;
}

template <Dot Kind>
INLINE Columns add_products(Columns input, Columns codes, Columns sums) {
  if constexpr (Kind == Dot::Quads) {
    return dot_quads(input, codes, sums);
  } else if constexpr (Kind == Dot::Pairs) {
    return bit_cast<Columns>(bit_cast<Shorts>(sums) + bit_cast<Shorts>(dot_byte_pairs(input, codes)));
  } else {
    return bit_cast<Columns>(bit_cast<Shorts>(sums) + bit_cast<Shorts>(input) * bit_cast<Shorts>(codes));
  }
}

/// Where one panel's numbers are.
struct Panel {
  const i32* words;
  const float* zero_points;
  const float* scales;
  const float* bias;
  int left;
};

template <Dot Kind>
INLINE Sums add_run(Sums total, Columns sums, const Run<Kind>& run, const float* zero_points, const float* scales) {
  const Sums whole = convert<float>(Kind == Dot::Quads ? sums : add_halves(sums));
  const Sums centred = multiply_add(load_as<kColumns>(zero_points), splat_as<kColumns>(run.minus_sum), whole);
  return multiply_add(centred * load_as<kColumns>(scales), splat_as<kColumns>(run.scale), total);
}

/// Some rows of one batch.
struct Block {
  const BlockGemm& gemm;
  BlockGemmOperands operands;
  int batch, runs;
  /// How far the zero points move from one run to the next.
  int zero_point_step;
  float* terms;
};

/// `slot` picks one of the places for a panel's zero points and scales.
__attribute__((noinline)) void find_panel(const Block& block, int left, int slot, Panel& panel) {
  const BlockGemm& gemm = block.gemm;
  const int size = block.runs * kPanelWidth;
  float* const zero_points = block.terms + slot * 2 * size;
  float* const scales = zero_points + size;
  if (gemm.write_zero_points) {
    gemm.write_zero_points(block.batch, left / kPanelWidth, zero_points);
  } else {
    for (int i = 0; i < kPanelWidth; i += kLanes) store(zero_points + i, splat(gemm.zero_point));
  }
  if (gemm.write_scales) gemm.write_scales(block.batch, left / kPanelWidth, scales);
  panel = {.words = static_cast<const i32*>(block.operands.weights) + left * block.runs * kRunWords,
           .zero_points = zero_points,
           .scales = gemm.write_scales ? scales : block.operands.scales + left * block.runs,
           .bias = block.operands.bias != nullptr ? block.operands.bias + left : kZeros,
           .left = left};
}

__attribute__((noinline)) void store_row(const Block& block, const Panel& panel, int row, const float* sums) {
  const BlockGemm& gemm = block.gemm;
  float* const to = block.operands.output + row * gemm.output_stride + panel.left;
  const int count = gemm.columns - panel.left;
  float narrow[kPanelWidth];
#pragma unroll
  for (int i = 0; i < kPanelWidth; i += kLanes) {
    const Floats sum = load(sums + i) + load(panel.bias + i);
    store((count < kPanelWidth ? narrow : to) + i, min(max(sum, splat(gemm.clamp.low)), splat(gemm.clamp.high)));
  }
  for (int i = 0; count < kPanelWidth && i < count; ++i) to[i] = narrow[i];
}

/// A lone row uses each code once, so it takes the words apart as it multiplies them.
template <Dot Kind>
__attribute__((noinline)) void multiply_row(const Block& block, const Panel (&panels)[kBlockRowPanels], int row,
                                            const Run<Kind>* run) {
  constexpr int kCount = kBlockRowPanels * kVectors;
  const Columns mask = mask_of<Kind>();
  const int zero_point_step = block.zero_point_step;
  Sums totals[kCount] = {};
  for (int at = 0, zero_at = 0, end = block.runs * kPanelWidth; at != end;
       at += kPanelWidth, zero_at += zero_point_step, ++run) {
    const i32* words[kBlockRowPanels];
#pragma unroll
    for (int i = 0; i < kBlockRowPanels; ++i) words[i] = panels[i].words + at * kRunWords;
    Columns sums[kCount] = {};
#pragma unroll
    for (int word = 0; word < kRunWords; ++word) {
      Columns inputs[kParts<Kind>];
#pragma unroll
      for (int part = 0; part < kParts<Kind>; ++part) {
        inputs[part] = splat_as<kColumns>(run->words[word * kParts<Kind> + part]);
        pin(inputs[part]);
      }
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const Columns codes = load_as<kColumns>(words[i / kVectors] + word * kPanelWidth + i % kVectors * kColumns);
#pragma unroll
        for (int part = 0; part < kParts<Kind>; ++part) {
          sums[i] = add_products<Kind>(inputs[part], part_of(codes, part, mask), sums[i]);
          pin(sums[i]);
        }
      }
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Panel& panel = panels[i / kVectors];
      const int column = i % kVectors * kColumns;
      totals[i] = add_run(totals[i], sums[i], *run, panel.zero_points + zero_at + column, panel.scales + at + column);
      pin(totals[i]);
    }
  }
  float results[kBlockRowPanels * kPanelWidth];
#pragma unroll
  for (int i = 0; i < kCount; ++i) store(results + i * kColumns, totals[i]);
  for (int i = 0; i < kBlockRowPanels; ++i) store_row(block, panels[i], row, results + i * kPanelWidth);
}

template <Dot Kind>
__attribute__((noinline)) void take_apart(const i32* words, int count, i32* to) {
  const Columns mask = mask_of<Kind>();
  for (const i32* const end = words + count * kPanelWidth; words != end;
       words += kPanelWidth, to += kParts<Kind> * kPanelWidth) {
#pragma unroll
    for (int column = 0; column < kPanelWidth; column += kColumns) {
      const Columns codes = load_as<kColumns>(words + column);
#pragma unroll
      for (int part = 0; part < kParts<Kind>; ++part)
        store(to + part * kPanelWidth + column, part_of(codes, part, mask));
    }
  }
}

/// The integer sums take the registers, so the float ones stay in `totals`.
template <Dot Kind>
__attribute__((noinline)) void multiply_tile(const Block& block, const Panel& panel, const i32* parts,
                                             const Run<Kind>* runs, float* totals) {
  const int zero_point_step = block.zero_point_step;
  const float* zero_points = panel.zero_points;
#pragma unroll
  for (int i = 0; i < kBlockTileRows * kPanelWidth; i += kColumns) store(totals + i, Sums{});
  for (const float *scales = panel.scales, *const end = scales + block.runs * kPanelWidth; scales != end;
       scales += kPanelWidth, zero_points += zero_point_step, runs += kBlockTileRows) {
    Columns sums[kBlockTileRows][kVectors] = {};
#pragma unroll
    for (int step = 0; step < kRunWords * kParts<Kind>; ++step) {
      Columns codes[kVectors];
#pragma unroll
      for (int i = 0; i < kVectors; ++i) codes[i] = load_as<kColumns>(parts + step * kPanelWidth + i * kColumns);
#pragma unroll
      for (int row = 0; row < kBlockTileRows; ++row) {
        const Columns input = splat_as<kColumns>(runs[row].words[step]);
#pragma unroll
        for (int i = 0; i < kVectors; ++i) {
          sums[row][i] = add_products<Kind>(input, codes[i], sums[row][i]);
          pin(sums[row][i]);
        }
      }
    }
    parts += kRunWords * kParts<Kind> * kPanelWidth;
#pragma unroll
    for (int row = 0; row < kBlockTileRows; ++row) {
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        float* const total = totals + row * kPanelWidth + i * kColumns;
        store(total, add_run(load_as<kColumns>(total), sums[row][i], runs[row], zero_points + i * kColumns,
                             scales + i * kColumns));
      }
    }
  }
}

template <Dot Kind>
__attribute__((noinline)) void run_block(const BlockGemm& gemm, int batch, int top, int bottom, int left, int right,
                                         float* scratch) {
  const scratch_layout::BlockGemm<int> layout(bottom - top, gemm.depth);
  const int runs = layout.runs;
  Block block = {.gemm = gemm,
                 .batch = batch,
                 .runs = runs,
                 .zero_point_step = gemm.write_zero_points ? kPanelWidth : 0,
                 .terms = scratch};
  gemm.locate(batch, block.operands);
  i32* const parts = reinterpret_cast<i32*>(scratch + layout.parts);
  auto* const staged = reinterpret_cast<Run<Kind>*>(scratch + layout.rows);

  // The rows of a tile take turns, run by run. The rows that fill no tile follow, one after another.
  const int tiled = (bottom - top) / kBlockTileRows * kBlockTileRows;
  for (int row = 0; row < bottom - top; ++row) {
    const int within = row < tiled ? row % kBlockTileRows : 0;
    round_row(block.operands.input + (top + row) * gemm.input_stride, gemm.depth,
              staged + (row - within) * runs + within, row < tiled ? kBlockTileRows : 1);
  }

  Panel panels[kBlockRowPanels];
  for (int column = left, finished = left; tiled > 0 && column < right;) {
    find_panel(block, column, 0, panels[0]);
    take_apart<Kind>(panels[0].words, runs * kRunWords, parts);
    for (int row = 0; row < tiled; row += kBlockTileRows) {
      float totals[kBlockTileRows * kPanelWidth];
      multiply_tile(block, panels[0], parts, staged + row * runs, totals);
      for (int i = 0; i < kBlockTileRows; ++i) store_row(block, panels[0], top + row + i, totals + i * kPanelWidth);
    }
    column = min(column + kPanelWidth, right);
    if (gemm.epilogue && (column == right || column - finished >= kEpilogueColumns)) {
      gemm.epilogue(batch, top, top + tiled, finished, column);
      finished = column;
    }
  }
  if (top + tiled == bottom) return;

  // Memory serves a few long streams best, so the panels that are read together lie far apart.
  const int count = ceil_div(right - left, kPanelWidth);
  const int apart = ceil_div(count, kBlockRowPanels);
  for (int first = 0; first < apart; ++first) {
    for (int i = 0; i < kBlockRowPanels; ++i)
      find_panel(block, left + min(first + i * apart, count - 1) * kPanelWidth, i, panels[i]);
    for (int row = tiled; row < bottom - top; ++row) multiply_row(block, panels, top + row, staged + row * runs);
  }
  if (gemm.epilogue) gemm.epilogue(batch, top + tiled, bottom, left, right);
}

}  // namespace

void run_block_gemm(const BlockGemm& gemm, int begin, int end, float* scratch) {
  constexpr Dot kWithoutQuads = kDotsBytePairs ? Dot::Pairs : Dot::Halves;
  // A dot product of four that is not exact for all bytes is made of those of pairs, and costs more than they do.
  const bool has_quads = kMayDotBytes && find_byte_dot() != ByteDot::Missing;
  for_each_block({gemm.rows, gemm.columns, gemm.row_blocks, gemm.unit_columns, kBlockTileRows}, begin, end,
                 [&](int batch, int top, int bottom, int left, int right) {
                   if (has_quads) {
                     run_block<kMayDotBytes ? Dot::Quads : kWithoutQuads>(gemm, batch, top, bottom, left, right,
                                                                          scratch);
                   } else {
                     run_block<kWithoutQuads>(gemm, batch, top, bottom, left, right, scratch);
                   }
                 });
}
