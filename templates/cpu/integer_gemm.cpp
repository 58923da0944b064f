#include "integer_gemm.h"

#include "patches.h"

namespace {

using Bytes = Vector<i8, 16>;
using Halves = Vector<i16, 8>;

/// Steps of k are taken in groups of this many, which fill one word as bytes and two as halves.
constexpr int kGroup = kIntegerGroup;
constexpr int kGroupBytes = kGroup * kPanelWidth;
constexpr int kEpilogueColumns = 64;

/// One group of a panel, as words of signed weights: for each of its `Words`, the panel's left and right half.
template <int Words>
INLINE void regroup(const u8* panel, Bytes flip, Ints (&to)[Words][2]) {
#pragma unroll
  for (int pair = 0; pair < 2; ++pair) {
    const auto step = [&](int k) {
      return bit_cast<Bytes>(Vector<i64, 2>{bit_cast<i64>(load_as<kPanelWidth>(panel + k * kPanelWidth)), 0});
    };
    const Bytes woven = flip ^ __builtin_shufflevector(step(2 * pair), step(2 * pair + 1), 0, 16, 1, 17, 2, 18, 3, 19,
                                                       4, 20, 5, 21, 6, 22, 7, 23);
    if constexpr (Words == 1) {
      to[0][pair] = bit_cast<Ints>(woven);
    } else {
      to[pair][0] = bit_cast<Ints>(convert<i16>(__builtin_shufflevector(woven, woven, 0, 1, 2, 3, 4, 5, 6, 7)));
      to[pair][1] = bit_cast<Ints>(convert<i16>(__builtin_shufflevector(woven, woven, 8, 9, 10, 11, 12, 13, 14, 15)));
    }
  }
  if constexpr (Words == 1) {
    const Halves early = bit_cast<Halves>(to[0][0]);
    const Halves late = bit_cast<Halves>(to[0][1]);
    to[0][0] = bit_cast<Ints>(__builtin_shufflevector(early, late, 0, 8, 1, 9, 2, 10, 3, 11));
    to[0][1] = bit_cast<Ints>(__builtin_shufflevector(early, late, 4, 12, 5, 13, 6, 14, 7, 15));
  }
}

template <int Words, typename AnyInts>
INLINE AnyInts dot(AnyInts weights, AnyInts codes, AnyInts sums) {
  return Words == 1 ? dot_quads(weights, codes, sums) : dot_pairs(weights, codes, sums);
}

/// A tile's rows of the input, as integers. Its words follow it: for each word of k, one for each row.
struct Tile {
  i32 row_sums[kIntegerTileRows];
  /// What was taken from each number to make it a byte.
  i32 offset;
  i32 unused[3];

  [[nodiscard]] i32* words() { return reinterpret_cast<i32*>(this + 1); }
  [[nodiscard]] const i32* words() const { return reinterpret_cast<const i32*>(this + 1); }
  [[nodiscard]] Tile* after(int words_a_row) {
    return reinterpret_cast<Tile*>(words() + words_a_row * kIntegerTileRows);
  }
};
static_assert(sizeof(Tile) == kIntegerTileHeader * sizeof(i32));

/// Rows past `count` repeat the last. The last group is padded with zeros, which hide the weights that it overruns.
template <int Words>
__attribute__((noinline)) void stage_tile(const float* input, int stride, int count, int depth, ByteDot kind,
                                          Tile& tile) {
  const float* rows[kIntegerTileRows];
#pragma unroll
  for (int row = 0; row < kIntegerTileRows; ++row) rows[row] = input + min(row, count - 1) * stride;
  const auto for_each_group = [&](const auto& visit) __attribute__((always_inline)) {
    Floats group[kIntegerTileRows];
    int k = 0;
    for (; k + kGroup <= depth; k += kGroup) {
#pragma unroll
      for (int row = 0; row < kIntegerTileRows; ++row) group[row] = load(rows[row] + k);
      visit(group);
    }
    if (k == depth) return;
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row)
      group[row] = Ints{0, 1, 2, 3} < depth - k ? load(rows[row] + k) : 0;
    visit(group);
  };
  Floats sums[kIntegerTileRows] = {};
  Floats lowest = {};
  for_each_group([&](const Floats(&group)[kIntegerTileRows]) __attribute__((always_inline)) {
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row) sums[row] += group[row];
    if (Words == 1) lowest = min(lowest, min(min(group[0], group[1]), min(group[2], group[3])));
  });
#pragma unroll
  for (int row = 0; row < kIntegerTileRows; ++row) tile.row_sums[row] = static_cast<i32>(sum_of(sums[row]));
  const float offset = -largest_of(-lowest) + (kind == ByteDot::Signed ? 128 : 0);
  tile.offset = static_cast<i32>(offset);

  const Floats rounder = splat(kRounder - offset);
  i32* to = tile.words();
  for_each_group([&](const Floats(&group)[kIntegerTileRows]) __attribute__((always_inline)) {
    const auto pair = [&](int row) {
      return __builtin_shufflevector(bit_cast<Ints>(group[row] + rounder), bit_cast<Ints>(group[row + 1] + rounder), 0,
                                     1, 2, 3, 4, 5, 6, 7);
    };
    if constexpr (Words == 1) {
      store(to, bit_cast<Ints>(convert<u8>(
                    __builtin_shufflevector(pair(0), pair(2), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15))));
    } else {
      const Ints upper = bit_cast<Ints>(convert<u16>(pair(0)));
      const Ints lower = bit_cast<Ints>(convert<u16>(pair(2)));
      store(to, __builtin_shufflevector(upper, lower, 0, 2, 4, 6));
      store(to + kIntegerTileRows, __builtin_shufflevector(upper, lower, 1, 3, 5, 7));
    }
    to += Words * kIntegerTileRows;
  });
}

/// Some neighbouring columns, and what turns their integer sums into results.
struct Strip {
  i32 weight_sums[kMostStripColumns];
  float scales[kMostStripColumns];
  /// What a row's sum is multiplied by: the whole part in integers, which keeps a result exact, and the rest scaled.
  i32 whole_shifts[kMostStripColumns];
  float shifts[kMostStripColumns];
  float biases[kMostStripColumns];
  Tile* tiles;
  const u8* panels;
  i32* regrouped;
  float* output;
  int panel_bytes, groups, rows, columns, output_stride;
  i8 flip;
  Clamp clamp;
};

template <int Lanes>
INLINE void finish(const Strip& strip, const Tile& tile, int row, int column, Vector<i32, Lanes> sums, float* to) {
  const auto row_sum = splat_as<Lanes>(tile.row_sums[row]);
  sums += row_sum * load_as<Lanes>(strip.whole_shifts + column);
  const auto start = multiply_add(convert<float>(row_sum), load_as<Lanes>(strip.shifts + column),
                                  load_as<Lanes>(strip.biases + column));
  const auto sum = multiply_add(convert<float>(sums), load_as<Lanes>(strip.scales + column), start);
  store(to + column, min(max(sum, splat_as<Lanes>(strip.clamp.low)), splat_as<Lanes>(strip.clamp.high)));
}

template <int Words>
__attribute__((noinline)) void regroup_panel(Strip& strip, int panel, int width) {
  const Bytes flip = splat_as<16>(strip.flip);
  const u8* from = strip.panels + panel * strip.panel_bytes;
  i32* to = strip.regrouped + panel * kPanelWidth;
  Ints ones = splat(0x01010101);
  pin(ones);
  Ints sums[2] = {};
  for (const u8* const stop = from + strip.groups * kGroupBytes; from != stop; from += kGroupBytes) {
    Ints words[Words][2];
    regroup(from, flip, words);
#pragma unroll
    for (int word = 0; word < Words; ++word, to += width) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        store(to + half * kLanes, words[word][half]);
        if (Words == 1) sums[half] = dot_quads(words[word][half], ones, sums[half]);
      }
    }
  }
  store(strip.weight_sums + panel * kPanelWidth, sums[0]);
  store(strip.weight_sums + panel * kPanelWidth + kLanes, sums[1]);
}

constexpr int kWordsATurn = kPacksRows ? 8 : 2;

/// Adds `Count` words of k to a tile's sums, and moves the pointers on. As for floats, each word has its own pointer.
template <int Words, int Count, typename Half>
INLINE void add_words(Half (&sums)[kIntegerTileRows][2], const i32*& codes, const i32*& weights) {
  constexpr int kHalfLanes = kLanesOf<Half>;
#pragma unroll
  for (int word = 0; word < Count; ++word, codes += kIntegerTileRows) {
    pin(codes);
    const i32* const from = weights + word * 2 * kHalfLanes;
    const Half halves[2] = {load_as<kHalfLanes>(from), load_as<kHalfLanes>(from + kHalfLanes)};
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row) {
      const Half x = splat_as<kHalfLanes>(codes[row]);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        sums[row][half] = dot<Words>(halves[half], x, sums[row][half]);
        pin(sums[row][half]);
      }
    }
  }
  weights += Count * 2 * kHalfLanes;
  pin(weights);
}

template <int Words, int Lanes>
__attribute__((noinline)) void multiply_tiles(const Strip& strip) {
  using Half = Vector<i32, Lanes>;
  Tile* tile = strip.tiles;
  for (int top = 0; top < strip.rows; top += kIntegerTileRows) {
    Half sums[kIntegerTileRows][2] = {};
    if constexpr (Words == 1) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Half start = load_as<Lanes>(strip.weight_sums + half * Lanes) * tile->offset;
#pragma unroll
        for (int row = 0; row < kIntegerTileRows; ++row) sums[row][half] = start;
      }
    }
    const i32* codes = tile->words();
    const i32* weights = strip.regrouped;
    const int words = strip.groups * Words;
    const i32* const turns_end = codes + (words & -kWordsATurn) * kIntegerTileRows;
    const i32* const end = codes + words * kIntegerTileRows;
#pragma clang loop unroll(disable)
    while (codes != turns_end) add_words<Words, kWordsATurn>(sums, codes, weights);
#pragma clang loop unroll(disable)
    while (codes != end) add_words<Words, 1>(sums, codes, weights);
    const bool is_whole = strip.columns == 2 * Lanes;
    float narrow[kIntegerTileRows][2 * Lanes];
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row) {
      float* const to =
          is_whole && top + row < strip.rows ? strip.output + (top + row) * strip.output_stride : narrow[row];
#pragma unroll
      for (int half = 0; half < 2; ++half) finish<Lanes>(strip, *tile, row, half * Lanes, sums[row][half], to);
    }
    for (int row = 0; !is_whole && row < min(kIntegerTileRows, strip.rows - top); ++row) {
      for (int i = 0; i < strip.columns; ++i) strip.output[(top + row) * strip.output_stride + i] = narrow[row][i];
    }
    tile = tile->after(strip.groups * Words);
  }
}

constexpr int kRowPanels = 2;

/// A lone row uses each weight once, so it multiplies them as it regroups them. Its panels are `apart` columns apart,
/// since memory serves long streams best.
template <int Words>
__attribute__((noinline)) void multiply_row(const Strip& strip, int apart) {
  const Bytes flip = splat_as<16>(strip.flip);
  const Tile& tile = *strip.tiles;
  const u8* from = strip.panels;
  const int panel_bytes = strip.panel_bytes * (apart / kPanelWidth);
  Ints ones = splat(0x01010101);
  pin(ones);
  Ints sums[kRowPanels][2] = {};
  Ints weight_sums[kRowPanels][2] = {};
  const i32* codes = tile.words();
  for (int left = strip.groups; left > 0; --left, from += kGroupBytes, codes += Words * kIntegerTileRows) {
#pragma unroll
    for (int panel = 0; panel < kRowPanels; ++panel) {
      Ints words[Words][2];
      regroup(from + panel * panel_bytes, flip, words);
#pragma unroll
      for (int i = 0; i < 2 * Words; ++i) {
        const Ints weights = words[i / 2][i % 2];
        sums[panel][i % 2] = dot<Words>(weights, splat(codes[i / 2 * kIntegerTileRows]), sums[panel][i % 2]);
        pin(sums[panel][i % 2]);
        if (Words == 1) weight_sums[panel][i] = dot_quads(weights, ones, weight_sums[panel][i]);
        if (Words == 1) pin(weight_sums[panel][i]);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 2 * kRowPanels; ++i) {
    finish<kLanes>(strip, tile, 0, i * kLanes, sums[i / 2][i % 2] + weight_sums[i / 2][i % 2] * tile.offset,
                   strip.output + i / 2 * (apart - kPanelWidth));
  }
}

/// Multiplies the widest strip that its columns fill.
template <int Words, int Lanes>
INLINE void multiply_strip(Strip& strip) {
  if constexpr (Lanes > kLanes) {
    if (strip.columns < 2 * Lanes) return multiply_strip<Words, Lanes / 2>(strip);
  }
  for (int panel = 0; panel < 2 * Lanes / kPanelWidth; ++panel) regroup_panel<Words>(strip, panel, 2 * Lanes);
  multiply_tiles<Words, Lanes>(strip);
}

/// Fills in the strip's panel that starts at its column `at`, and at the product's column `left`.
void describe_panel(const IntegerGemm& gemm, int batch, int left, const float* bias, Strip& strip, int at) {
  gemm.describe(batch, left / kPanelWidth, strip.shifts + at, strip.scales + at);
  // Flipping the top bit of an unsigned weight takes 128 from it.
  const Floats taken = splat(gemm.has_unsigned_weights ? 128.0F : 0.0F);
  for (int i = 0; i < kPanelWidth; i += kLanes) {
    const Floats shift = taken - load(strip.shifts + at + i);
    const Floats whole = round(min(max(shift, splat(-128.0F)), splat(128.0F)));
    store(strip.whole_shifts + at + i, convert<i32>(whole));
    store(strip.shifts + at + i, (shift - whole) * load(strip.scales + at + i));
    store(strip.biases + at + i, bias != nullptr ? load(bias + left + i) : Floats{});
  }
}

template <int Words>
__attribute__((noinline)) void run_block(const IntegerGemm& gemm, ByteDot kind, int batch, int top, int bottom,
                                         int left, int right, float* scratch) {
  IntegerGemmOperands operands;
  gemm.locate(batch, operands);
  Strip strip;
  const scratch_layout::IntegerGemm<int> layout(bottom - top, gemm.depth, Words, 2 * kMostLanes);
  strip.groups = layout.groups;
  strip.regrouped = reinterpret_cast<i32*>(scratch + layout.regrouped);
  strip.tiles = reinterpret_cast<Tile*>(scratch + layout.tiles);
  strip.panel_bytes = gemm.depth * kPanelWidth;
  strip.rows = bottom - top;
  strip.output_stride = gemm.output_stride;
  strip.flip = gemm.has_unsigned_weights ? -128 : 0;
  strip.clamp = gemm.clamp;

  Tile* tile = strip.tiles;
  for (int row = top; row < bottom; row += kIntegerTileRows, tile = tile->after(strip.groups * Words)) {
    const int count = min(kIntegerTileRows, bottom - row);
    const int stride = gemm.patches != nullptr ? patch_stride(gemm.depth) : gemm.input_stride;
    if (gemm.patches != nullptr)
      gather_patches(*gemm.patches, operands.input, gemm.input_stride, row, row + count, scratch, stride);
    stage_tile<Words>(gemm.patches != nullptr ? scratch : operands.input + row * stride, stride, count, gemm.depth,
                      kind, *tile);
  }

  const auto move_to = [&](int column, int panels, int apart) {
    strip.panels = static_cast<const u8*>(operands.weights) + column * gemm.depth;
    strip.output = operands.output + top * gemm.output_stride + column;
    for (int i = 0; i < panels; ++i)
      describe_panel(gemm, batch, column + i * apart, operands.bias, strip, i * kPanelWidth);
  };
  const int apart = strip.rows == 1 ? (right - left) / kRowColumns * kRowColumns / kRowPanels : 0;
  for (int column = left; column < left + apart; column += kPanelWidth) {
    move_to(column, kRowPanels, apart);
    multiply_row<Words>(strip, apart);
  }
  if (gemm.epilogue && apart > 0) gemm.epilogue(batch, top, bottom, left, left + apart * kRowPanels);
  for (int column = left + apart * kRowPanels, finished = column; column < right;) {
    int width = 2 * kMostLanes;
    while (width > kPanelWidth && width > right - column) width /= 2;
    strip.columns = min(width, right - column);
    move_to(column, width / kPanelWidth, kPanelWidth);
    multiply_strip<Words, kMostLanes>(strip);
    column += strip.columns;
    if (gemm.epilogue && (column == right || column - finished >= kEpilogueColumns)) {
      gemm.epilogue(batch, top, bottom, finished, column);
      finished = column;
    }
  }
}

}  // namespace

void run_integer_gemm(const IntegerGemm& gemm, int begin, int end, float* scratch) {
  const ByteDot kind = find_byte_dot();
  for_each_block({gemm.rows, gemm.columns, gemm.row_blocks, gemm.unit_columns, kIntegerTileRows}, begin, end,
                 [&](int batch, int top, int bottom, int left, int right) {
                   if (kMayDotBytes && kind != ByteDot::Missing)
                     return run_block<kMayDotBytes ? 1 : 2>(gemm, kind, batch, top, bottom, left, right, scratch);
                   run_block<2>(gemm, kind, batch, top, bottom, left, right, scratch);
                 });
}
