#include "panel.h"

namespace {

/// Two vectors of columns, which is one panel at the narrowest, and rows that are a whole number of tiles.
struct Strip {
  const float* input;
  const float* weights;
  const float* start;
  float* output;
  int input_stride, panel_stride, start_stride, output_stride;
  int rows, depth;
  Clamp clamp;
  /// Weights are asked for ahead of their use, from here on and at `pace` bytes for each step of the loop over k.
  const u8* ahead;
  int pace;
  Runs runs;
  /// How many panels its packed tiles of five rows take: 2 with the next strip's, and then 0 for that.
  int tall_panels = 1;
};

/// The weights of one step of k for the left or right half of a strip.
template <int Lanes>
INLINE Vector<float, Lanes> load_half(const float* weights, int panel_stride, int half) {
  if constexpr (Lanes <= kPanelWidth) {
    return load_as<Lanes>(weights + half * (Lanes < kPanelWidth ? Lanes : panel_stride));
  } else {
    return __builtin_shufflevector(load_half<kPanelWidth>(weights, panel_stride, 2 * half),
                                   load_half<kPanelWidth>(weights, panel_stride, 2 * half + 1), 0, 1, 2, 3, 4, 5, 6, 7,
                                   8, 9, 10, 11, 12, 13, 14, 15);
  }
}

/// The steps of k in one turn of the innermost loop. Wide registers do enough work in one.
constexpr int kSteps = kPacksRows ? 8 : 1;

/// Adds `Steps` steps of k to a tile's sums, and moves its pointers on. Packed rows have only the first pointer.
///
/// V8 spends an instruction on each different constant offset from which a loop broadcasts. So the rows and the steps
/// are kept apart: one of them has the offsets, and the other the pointers.
template <int Steps, bool IsPacked, int Rows, int Halves, typename Half>
INLINE void add_steps(Half (&sums)[Rows][Halves], const float* (&inputs)[Rows], const float*& weights,
                      int panel_stride) {
  constexpr int kHalfLanes = kLanesOf<Half>;
#pragma unroll
  for (int k = 0; k < Steps; ++k) {
    Half factors[Halves];
#pragma unroll
    for (int i = 0; i < Halves; ++i)
      factors[i] = load_half<kHalfLanes>(weights + i / 2 * panel_stride + k * kPanelWidth, panel_stride, i % 2);
#pragma unroll
    for (Half& factor : factors) pin(factor);
    const float* step = inputs[0] + k / kLanes * kLanes * Rows + k % kLanes;
    if constexpr (IsPacked) pin(step);
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      Half x = splat_as<kHalfLanes>(IsPacked ? step[row * kLanes] : inputs[row][k]);
      pin(x);
#pragma unroll
      for (int i = 0; i < Halves; ++i) {
        sums[row][i] = multiply_add(x, factors[i], sums[row][i]);
        pin(sums[row][i]);
      }
    }
  }
  weights += Steps * kPanelWidth;
  pin(weights);
#pragma unroll
  for (int row = 0; row < (IsPacked ? 1 : Rows); ++row) {
    inputs[row] += Steps * (IsPacked ? Rows : 1);
    pin(inputs[row]);
  }
}

/// A call is short, so it soon runs optimised code. Four `Halves` also take the next strip.
template <int Lanes, int Rows, bool IsPacked, int Halves = 2>
__attribute__((noinline)) void multiply_tiles(const Strip& strip) {
  using Half = Vector<float, Lanes>;
  constexpr bool kMayHaveRuns = !IsPacked && Rows >= 4;
  constexpr int kTurn = Halves == 2 ? kSteps : kLanes;
  const u8* ahead = strip.ahead;
  const int pace = strip.pace;
  const int stride = strip.input_stride;
  const float* tile = strip.input;
  for (int top = 0; top < strip.rows; top += Rows, tile += Rows * stride) {
    Half sums[Rows][Halves];
    const float* inputs[Rows];
    const float* start = strip.start + top * strip.start_stride;
#pragma unroll
    for (int row = 0; row < Rows; ++row, start += strip.start_stride) {
#pragma unroll
      for (int i = 0; i < Halves; ++i) sums[row][i] = load_as<Lanes>(start + i * Lanes);
      inputs[row] = kMayHaveRuns && strip.runs.rows != nullptr ? strip.input + strip.runs.rows[top + row]
                                                               : tile + row * stride;
    }
    const float* weights = strip.weights;
    for (int run = 1;; ++run) {
      const float* const turns_end = weights + (strip.depth & -kTurn) * kPanelWidth;
      const float* const end = weights + strip.depth * kPanelWidth;
#pragma clang loop unroll(disable)
      for (; weights != turns_end; ahead += pace) {
        add_steps<kTurn, IsPacked>(sums, inputs, weights, strip.panel_stride);
#pragma unroll
        for (int panel = 0; Halves == 2 && panel < 2 * Lanes / kPanelWidth; ++panel)
          prefetch(ahead + panel * strip.panel_stride * sizeof(float));
      }
#pragma clang loop unroll(disable)
      while (Halves == 2 && weights != end)
        add_steps<(IsPacked ? kLanes : 1), IsPacked>(sums, inputs, weights, strip.panel_stride);
      if (!kMayHaveRuns || run >= strip.runs.count) break;
      const int skip = strip.runs.offsets[run] - strip.runs.offsets[run - 1] - strip.depth;
#pragma unroll
      for (int row = 0; row < Rows; ++row) inputs[row] += skip;
    }
    // Read only now, so that they hold no register during the loop.
    const volatile Clamp& clamp = strip.clamp;
    const Half lowest = splat_as<Lanes>(clamp.low);
    const Half highest = splat_as<Lanes>(clamp.high);
    const int output_stride = strip.output_stride;
    float* output = strip.output + top * output_stride;
#pragma unroll
    for (int row = 0; row < Rows; ++row, output += output_stride) {
#pragma unroll
      for (int i = 0; i < Halves; ++i) store(output + i * Lanes, min(max(sums[row][i], lowest), highest));
    }
  }
}

/// One row. Four steps of k at a time give it the independent sums that more rows would.
template <int Lanes>
__attribute__((noinline)) void multiply_row(const Strip& strip) {
  using Half = Vector<float, Lanes>;
  Half sums[4][2] = {{load_as<Lanes>(strip.start), load_as<Lanes>(strip.start + Lanes)}};
  const float* input = strip.input;
  const float* weights = strip.weights;
  const auto step = [&](int k, Half(&sum)[2]) {
    const Half x = splat_as<Lanes>(input[k]);
    sum[0] = multiply_add(x, load_half<Lanes>(weights + k * kPanelWidth, strip.panel_stride, 0), sum[0]);
    sum[1] = multiply_add(x, load_half<Lanes>(weights + k * kPanelWidth, strip.panel_stride, 1), sum[1]);
  };
#pragma clang loop unroll(disable)
  for (int left = strip.depth / 4; left > 0; --left, input += 4, weights += 4 * kPanelWidth) {
#pragma unroll
    for (int k = 0; k < 4; ++k) step(k, sums[k]);
  }
  for (int k = 0; k < strip.depth % 4; ++k) step(k, sums[0]);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Half sum = (sums[0][half] + sums[1][half]) + (sums[2][half] + sums[3][half]);
    store(strip.output + half * Lanes,
          min(max(sum, splat_as<Lanes>(strip.clamp.low)), splat_as<Lanes>(strip.clamp.high)));
  }
}

constexpr int kRowPanels = 4;

/// One row, and panels that are `apart` panels apart. Its weights come from main memory, which serves several long
/// streams faster than one, or than many short ones.
__attribute__((noinline)) void multiply_row_across(const Strip& strip, int apart) {
  const auto column = [&](int i) { return i / 2 * apart * kPanelWidth + i % 2 * kLanes; };
  Floats sums[kRowPanels * 2];
#pragma unroll
  for (int i = 0; i < kRowPanels * 2; ++i) sums[i] = strip.start != nullptr ? load(strip.start + column(i)) : Floats{};
  const float* weights = strip.weights;
  const int stride = strip.panel_stride * apart;
  for (const float *input = strip.input, *stop = input + strip.depth; input != stop; ++input, weights += kPanelWidth) {
    const Floats x = splat(*input);
#pragma unroll
    for (int i = 0; i < kRowPanels * 2; ++i)
      sums[i] = multiply_add(x, load(weights + i / 2 * stride + i % 2 * kLanes), sums[i]);
  }
#pragma unroll
  for (int i = 0; i < kRowPanels * 2; ++i) {
    store(strip.output + column(i), min(max(sums[i], splat(strip.clamp.low)), splat(strip.clamp.high)));
  }
}

/// `is_followed` says that the next strip's weights may be read.
template <int Lanes>
void multiply_strip(Strip strip, bool is_packed, bool is_followed) {
  if (strip.depth == 0) {
    // One step over zeros leaves the sums where they start.
    strip.input = strip.weights = kZeros;
    strip.input_stride = strip.panel_stride = 0;
    strip.depth = 1;
    is_packed = is_followed = false;
  }
  const auto [fives, fours, last] = Tiling(strip.rows);
  // The widest registers are twice as many, and taller tiles spread the cost of joining panels.
  const int tens = Lanes > kPanelWidth ? fives / 2 : 0;
  // The first tile would otherwise wait for all of a strip's weights, and the others leave the memory idle.
  const int next = is_followed ? 2 * Lanes / kPanelWidth * strip.panel_stride : 0;
  strip.ahead = reinterpret_cast<const u8*>(strip.weights + next);
  strip.pace = is_followed ? kSteps * kPanelWidth * int{sizeof(float)} / (fives - tens + fours + (last > 0)) : 0;
  // A few tiles would ask faster than wasm's stand-in for a prefetch can deliver, and memory serves a burst better.
  if (kPacksRows && strip.pace > kLineBytes) {
    for (int at = 0; at < strip.depth * kPanelWidth * int{sizeof(float)}; at += kLineBytes) prefetch(strip.ahead + at);
    strip.pace = 0;
  }
  const auto run = [&]<int Rows, bool IsPacked>(int tiles) __attribute__((always_inline)) {
    if (tiles == 0) return;
    strip.rows = tiles * Rows;
    if constexpr (Rows == 1) {
      multiply_row<Lanes>(strip);
    } else if constexpr (kMayHaveManyRegisters && IsPacked && Rows == kTileRows) {
      if (strip.tall_panels == 1) multiply_tiles<Lanes, Rows, true>(strip);
      if (strip.tall_panels == 2) multiply_tiles<Lanes, Rows, true, 4>(strip);
    } else {
      multiply_tiles<Lanes, Rows, IsPacked>(strip);
    }
    strip.input += strip.rows * strip.input_stride;
    if (strip.runs.rows != nullptr) strip.runs.rows += strip.rows;
    strip.start += strip.rows * strip.start_stride;
    strip.output += strip.rows * strip.output_stride;
    strip.ahead += tiles * strip.depth / kSteps * strip.pace;
  };
  if constexpr (kPacksRows) {
    if (is_packed) {
      run.template operator()<kTileRows, true>(fives);
      run.template operator()<4, true>(fours);
      return;
    }
  }
  if constexpr (Lanes > kPanelWidth) run.template operator()<2 * kTileRows, false>(tens);
  run.template operator()<kTileRows, false>(fives - 2 * tens);
  run.template operator()<4, false>(fours);
  run.template operator()<3, false>(last == 3);
  run.template operator()<2, false>(last == 2);
  run.template operator()<1, false>(last == 1);
}

/// A last panel that is wider than the output goes through a buffer.
__attribute__((noinline)) void multiply_narrow_strip(const Strip& strip, bool is_packed, int columns) {
  constexpr int kMostTiles = 4;
  float buffer[kMostTiles * kTileRows * kPanelWidth];
  Strip part = strip;
  part.output = buffer;
  part.output_stride = kPanelWidth;
  const int fives_end = Tiling(strip.rows).fives * kTileRows;
  for (int top = 0; top < strip.rows; top += part.rows) {
    // Parts are cut so that they are tiled as the whole is.
    part.rows = top < fives_end ? min(kMostTiles * kTileRows, fives_end - top) : strip.rows - top;
    part.input = strip.input + top * strip.input_stride;
    if (strip.runs.rows != nullptr) part.runs.rows = strip.runs.rows + top;
    part.start = strip.start + top * strip.start_stride;
    multiply_strip<kLanes>(part, is_packed, false);
    for (int row = 0; row < part.rows; ++row) {
      float* output = strip.output + (top + row) * strip.output_stride;
      const float* const from = buffer + row * kPanelWidth;
      if (columns >= kLanes) store(output, load(from));
      for (int column = columns & kLanes; column < columns; ++column) output[column] = from[column];
    }
  }
}

/// Multiplies the widest strip that `columns` fill, and returns how many panels that is.
template <int Lanes>
INLINE int multiply_widest(const Product& product, const Strip& strip, int columns) {
  if (columns >= 2 * Lanes) {
    const float* const next_end =
        strip.weights + (4 * Lanes / kPanelWidth - 1) * strip.panel_stride + strip.depth * kPanelWidth;
    multiply_strip<Lanes>(strip, product.is_packed, next_end <= product.cold_weights_end);
  } else if constexpr (Lanes > kLanes) {
    return multiply_widest<Lanes / 2>(product, strip, columns);
  } else {
    multiply_narrow_strip(strip, product.is_packed, columns);
  }
  return 2 * Lanes / kPanelWidth;
}

}  // namespace

void pack_rows(const float* input, int stride, int rows, int depth, float* to) {
  const int fives_end = Tiling(rows).fives * kTileRows;
  const auto pack = [&]<int Rows>(int top, int bottom) __attribute__((always_inline)) {
    for (; top < bottom; top += Rows) {
      const float* const from = input + top * stride;
      for (int k = 0; k < depth; k += kLanes, to += Rows * kLanes) {
#pragma unroll
        for (int row = 0; row < Rows; ++row) store(to + row * kLanes, load(from + row * stride + k));
      }
    }
  };
  pack.template operator()<kTileRows>(0, fives_end);
  pack.template operator()<4>(fives_end, rows);
}

void multiply(const Product& product) {
  Strip strip = {.input = product.input,
                 .weights = product.weights,
                 .output = product.output,
                 .input_stride = product.input_stride,
                 .panel_stride = product.panel_stride,
                 .start_stride = product.resumes ? product.output_stride : 0,
                 .output_stride = product.output_stride,
                 .rows = product.rows,
                 .depth = product.depth,
                 .clamp = product.clamp,
                 .runs = product.runs};
  const auto move_to = [&](int panel) {
    const int left = panel * kPanelWidth;
    strip.weights = product.weights + panel * product.panel_stride;
    strip.output = product.output + left;
    strip.start = product.resumes ? strip.output : (product.bias != nullptr ? product.bias + left : nullptr);
  };
  const int apart = product.rows == 1 ? product.columns / (kRowPanels * kPanelWidth) : 0;
  for (int panel = 0; panel < apart; ++panel) {
    move_to(panel);
    multiply_row_across(strip, apart);
  }
  // Ten sums leave four multiply-add units idle three cycles in eight, and twenty do not.
  const int paired = has_many_registers() ? product.columns / (2 * kPanelWidth) * 2 : 0;
  for (int panel = apart * kRowPanels; panel * kPanelWidth < product.columns;) {
    move_to(panel);
    strip.tall_panels = panel < paired ? 2 - panel % 2 * 2 : 1;
    if (strip.start == nullptr) strip.start = kZeros;
    panel += multiply_widest<kMostLanes>(product, strip, product.columns - panel * kPanelWidth);
  }
}
