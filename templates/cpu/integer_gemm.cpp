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
  /// Of the numbers as they came.
  float row_sums[kIntegerTileRows];
  /// What one of each row's integers is worth.
  float steps[kIntegerTileRows];
  /// What was taken from each integer to make it a byte.
  i32 offsets[kIntegerTileRows];

  [[nodiscard]] i32* words() { return reinterpret_cast<i32*>(this + 1); }
  [[nodiscard]] const i32* words() const { return reinterpret_cast<const i32*>(this + 1); }
  [[nodiscard]] Tile* after(int words_a_row) {
    return reinterpret_cast<Tile*>(words() + words_a_row * kIntegerTileRows);
  }
};
static_assert(sizeof(Tile) == kIntegerTileHeader * sizeof(i32));

using Group = Floats[kIntegerTileRows];

/// Rows past `count` repeat the last. The last group is padded with zeros, which hide the weights that it overruns.
struct TileRows {
  const float* input;
  int stride, count, depth;

  template <typename Visit>
  INLINE void for_each_group(const Visit& visit) const {
    const float* rows[kIntegerTileRows];
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row) rows[row] = input + min(row, count - 1) * stride;
    Group group;
    int k = 0;
    for (const int whole = depth & -kGroup; k != whole; k += kGroup) {
#pragma unroll
      for (int row = 0; row < kIntegerTileRows; ++row) group[row] = load(rows[row] + k);
      visit(group);
    }
    if (k == depth) return;
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row)
      group[row] = Ints{0, 1, 2, 3} < depth - k ? load(rows[row] + k) : 0;
    visit(group);
  }
};

/// Lane n of the result folds row n.
template <typename Combine>
INLINE Floats fold_rows(Group& rows, const Combine& combine) {
  transpose(rows);
  return combine(combine(rows[0], rows[1]), combine(rows[2], rows[3]));
}

/// Fills in the tile's sums and steps, and gives each row's least integer. Zero is always among a row's integers.
__attribute__((noinline)) Floats measure_rows(const TileRows rows, bool rounds_input, Tile& tile) {
  Group sums = {};
  Group lowest = {};
  Group highest = {};
  rows.for_each_group([&](const Group& group) __attribute__((always_inline)) {
#pragma unroll
    for (int row = 0; row < kIntegerTileRows; ++row) {
      sums[row] += group[row];
      lowest[row] = min(lowest[row], group[row]);
      highest[row] = max(highest[row], group[row]);
    }
  });
  const Floats sum = fold_rows(sums, [](Floats a, Floats b) { return a + b; });
  const Floats low = fold_rows(lowest, [](Floats a, Floats b) { return min(a, b); });
  store(tile.row_sums, sum);
  store(tile.steps, splat(1.0F));
  if (!rounds_input) return low;
  const Floats high = fold_rows(highest, [](Floats a, Floats b) { return max(a, b); });
  // The sum carries a NaN, which the extremes may have dropped, into the step and so into every result.
  const Floats step = max((high - low) * (1.0F / 255), splat(0x1p-120F)) + sum * 0.0F;
  store(tile.steps, step);
  return round(low / step);
}

template <int Words>
__attribute__((noinline)) void stage_tile(const TileRows rows, const IntegerGemm& gemm, ByteDot kind, Tile& tile) {
  const Floats least =
      gemm.has_known_input ? splat(static_cast<float>(gemm.least_input)) : measure_rows(rows, gemm.rounds_input, tile);
  // Bytes are made signed, and then lose their sign if the processor's dot product wants none.
  const Ints centres = Words == 1 ? bit_cast<Ints>(least + (kRounder + 128)) : splat(bit_cast<i32>(kRounder));
  const int flip = kind == ByteDot::Unsigned ? 128 : 0;
  store(tile.offsets, centres - (bit_cast<i32>(kRounder) + (Words == 1 ? flip : 0)));
  Floats rounder = splat(kRounder);
  Ints flips = splat(flip * 0x01010101);
  pin(rounder), pin(flips);
  const auto stage = [&](const auto& code) __attribute__((always_inline)) {
    i32* to = tile.words();
    rows.for_each_group([&](const Group& group) __attribute__((always_inline)) {
      const Ints upper = narrow_to_halves(code(0, group[0]), code(1, group[1]));
      const Ints lower = narrow_to_halves(code(2, group[2]), code(3, group[3]));
      if constexpr (Words == 1) {
        store(to, narrow_to_bytes(upper, lower) ^ flips);
      } else {
        store(to, __builtin_shufflevector(upper, lower, 0, 2, 4, 6));
        store(to + kIntegerTileRows, __builtin_shufflevector(upper, lower, 1, 3, 5, 7));
      }
      to += Words * kIntegerTileRows;
    });
  };
  if (gemm.has_known_input) return stage([&](int /*row*/, Floats x) { return bit_cast<Ints>(x + rounder) - centres; });
  const Floats inverses = 1.0F / load(tile.steps);
  Floats scales[kIntegerTileRows];
  Ints taken[kIntegerTileRows];
#pragma unroll
  for (int row = 0; row < kIntegerTileRows; ++row) {
    pin(scales[row] = splat(inverses[row]));
    pin(taken[row] = splat(centres[row]));
  }
  stage([&](int row, Floats x) { return bit_cast<Ints>(x * scales[row] + rounder) - taken[row]; });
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
  /// Whether any of the shifts is not zero.
  bool is_shifted;
  bool rounds_output;
  /// Whether all rows have the same offset.
  bool is_uniform;
  Clamp clamp;
};

/// Gives `keep(row, column, result)` the results of `Rows` rows, each of two vectors that lie `Lanes` apart.
template <int Lanes, int Rows, typename Keep>
INLINE void finish(const Strip& strip, const Tile& tile, int first, Vector<i32, Lanes> (&sums)[Rows][2],
                   const Keep& keep) {
  const auto for_each = [&](const auto& visit) __attribute__((always_inline)) {
#pragma unroll
    for (int i = 0; i < 2 * Rows; ++i) visit(i / 2, first + i % 2 * Lanes, sums[i / 2][i % 2]);
  };
  if (strip.is_shifted) {
    for_each([&](int row, int column, auto& sum) {
      sum += splat_as<Lanes>(static_cast<i32>(tile.row_sums[row])) * load_as<Lanes>(strip.whole_shifts + column);
    });
  }
  // Read once, since for all that the compiler knows each store could change them.
  using Half = Vector<float, Lanes>;
  const Half low = splat_as<Lanes>(strip.clamp.low);
  const Half high = splat_as<Lanes>(strip.clamp.high);
  const Half biases[2] = {load_as<Lanes>(strip.biases + first), load_as<Lanes>(strip.biases + first + Lanes)};
  const Half scales[2] = {load_as<Lanes>(strip.scales + first), load_as<Lanes>(strip.scales + first + Lanes)};
  const auto give = [&](int row, int column, Half result) __attribute__((always_inline)) {
    keep(row, column, min(max(result, low), high));
  };
  if (strip.rounds_output) {
    for_each([&](int row, int column, auto sum) {
      give(row, column, round((convert<float>(sum) + biases[column != first]) * scales[column != first]));
    });
    return;
  }
  for_each([&](int row, int column, auto sum) {
    const Half start = multiply_add(splat_as<Lanes>(tile.row_sums[row]), load_as<Lanes>(strip.shifts + column),
                                    biases[column != first]);
    give(row, column, multiply_add(convert<float>(sum) * tile.steps[row], scales[column != first], start));
  });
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

__attribute__((noinline)) void copy_part(const Strip& strip, const float* from, int stride, int rows, float* to) {
  for (; rows > 0; --rows, from += stride, to += strip.output_stride) {
    for (int i = 0; i < strip.columns; ++i) to[i] = from[i];
  }
}

template <int Words, int Lanes>
__attribute__((noinline)) void multiply_tiles(const Strip& strip) {
  using Half = Vector<i32, Lanes>;
  Tile* tile = strip.tiles;
  i32 starts[2 * Lanes];
  for (int i = 0; i < 2 * Lanes; i += Lanes)
    store(starts + i, load_as<Lanes>(strip.weight_sums + i) * tile->offsets[0]);
  for (int top = 0; top < strip.rows; top += kIntegerTileRows) {
    Half sums[kIntegerTileRows][2] = {};
    if (Words == 1 && strip.is_uniform) {
#pragma unroll
      for (int i = 0; i < 2 * kIntegerTileRows; ++i) sums[i / 2][i % 2] = load_as<Lanes>(starts + i % 2 * Lanes);
    } else if (Words == 1) {
#pragma unroll
      for (int i = 0; i < 2 * kIntegerTileRows; ++i) {
        sums[i / 2][i % 2] = load_as<Lanes>(strip.weight_sums + i % 2 * Lanes) * tile->offsets[i / 2];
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
    const bool is_whole = strip.columns == 2 * Lanes && top + kIntegerTileRows <= strip.rows;
    float partial[kIntegerTileRows * 2 * Lanes];
    float* const output = strip.output + top * strip.output_stride;
    float* const to = is_whole ? output : partial;
    const int stride = is_whole ? strip.output_stride : 2 * Lanes;
    finish<Lanes>(strip, *tile, 0, sums,
                  [&](int row, int column, auto result) { store(to + row * stride + column, result); });
    if (!is_whole) copy_part(strip, partial, 2 * Lanes, min(kIntegerTileRows, strip.rows - top), output);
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
  for (int panel = 0; panel < kRowPanels; ++panel) {
    Ints totals[1][2] = {{sums[panel][0] + weight_sums[panel][0] * tile.offsets[0],
                          sums[panel][1] + weight_sums[panel][1] * tile.offsets[0]}};
    finish<kLanes>(strip, tile, panel * kPanelWidth, totals, [&](int /*row*/, int column, Floats result) {
      store(strip.output + panel * (apart - kPanelWidth) + column, result);
    });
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
    const Floats whole = gemm.rounds_input ? Floats{} : round(min(max(shift, splat(-128.0F)), splat(128.0F)));
    strip.is_shifted |= bits_of(whole != Floats{}) != 0;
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
  strip.rounds_output = gemm.rounds_output;
  strip.is_uniform = gemm.has_known_input;
  strip.clamp = gemm.clamp;

  Tile* tile = strip.tiles;
  for (int row = top; row < bottom; row += kIntegerTileRows, tile = tile->after(strip.groups * Words)) {
    const int count = min(kIntegerTileRows, bottom - row);
    const int stride = gemm.patches != nullptr ? patch_stride(gemm.depth) : gemm.input_stride;
    if (gemm.patches != nullptr)
      gather_patches(*gemm.patches, operands.input, gemm.input_stride, row, row + count, scratch, stride);
    stage_tile<Words>({gemm.patches != nullptr ? scratch : operands.input + row * stride, stride, count, gemm.depth},
                      gemm, kind, *tile);
  }

  const auto move_to = [&](int column, int panels, int apart) {
    strip.panels = static_cast<const u8*>(operands.weights) + column * gemm.depth;
    strip.output = operands.output + top * gemm.output_stride + column;
    strip.is_shifted = false;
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
