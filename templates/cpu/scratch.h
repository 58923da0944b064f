// How each template divides its scratch memory. The library works these out with ints, to find each part. The compiler
// works them out with symbolic sizes, to reserve `size` for the largest block. Offsets and sizes count 32-bit words.
#pragma once

#include "sizes.h"

namespace cpu::scratch_layout {

// The compiler's symbolic numbers bring their own of these three. No operand is negative.
constexpr int floor_div(int a, int b) { return a / b; }
constexpr int min(int a, int b) { return a < b ? a : b; }
constexpr int max(int a, int b) { return a < b ? b : a; }

template <typename Number>
constexpr Number groups_of(const Number& count, int group) {
  return floor_div(count + (group - 1), group);
}

template <typename Number>
constexpr Number padded(const Number& count, int multiple) {
  return groups_of(count, multiple) * multiple;
}

/// The distance between gathered patches of `depth` floats.
template <typename Number>
constexpr Number patch_stride(const Number& depth) {
  return padded(depth, kLanes) + kGatheredAtOnce;
}

/// A decoded piece of a strip, a block's gathered patches, and a piece of its rows, packed or compacted.
template <typename Number>
struct Gemm {
  struct Needs {
    bool decodes, gathers, compacts;
  };
  constexpr Gemm(const Number& rows, const Number& depth, Needs needs)
      : patches(needs.decodes ? kMostDepth * kMostStripColumns : 0),
        rearranged(needs.gathers ? patches + rows * patch_stride(depth) : patches),
        size(rearranged + max(rows * min(depth, kMostDepth), min(rows, kMostStreamingRows) * depth) *
                              (needs.compacts ? kFloatsPerCompacted : 1)) {}
  Number patches, rearranged, size;
};

/// A tile's gathered patches, a strip's regrouped weights, and then the block's staged tiles. A group of k takes
/// `words` for each row or column: 1 as bytes, and 2 as 16-bit numbers.
template <typename Number>
struct IntegerGemm {
  constexpr IntegerGemm(const Number& rows, const Number& depth, int words, int strip_columns)
      : groups(groups_of(depth, kIntegerGroup)),
        regrouped(patch_stride(depth) * kIntegerTileRows),
        tiles(regrouped + groups * (words * strip_columns)),
        size(tiles + groups_of(rows, kIntegerTileRows) * (groups * (words * kIntegerTileRows) + kIntegerTileHeader)) {}
  Number groups, regrouped, tiles, size;
};

/// A transposed tile of the input with one further step, and the sums of a strip.
template <typename Number>
struct PrunedGemm {
  constexpr explicit PrunedGemm(const Number& depth)
      : sums((depth + 1) * kPrunedTileRows), size(sums + kPrunedStrip * kPrunedTileRows) {}

  Number sums, size;
};

/// No scratch, but made at load: how many weights come before each column and after the last, and then two words for
/// each weight.
template <typename Number>
struct PrunedList {
  constexpr PrunedList(const Number& columns, const Number& count)
      : weights(padded(columns + 1, kLanes)), size(weights + count * 2) {}

  Number weights, size;
};

/// A row of zeros, a block's transformed input, and its products. Each of its `tiles` has `points` rows in both.
template <typename Number>
struct Winograd {
  constexpr Winograd(const Number& tiles, const Number& channels, int points)
      : input_stride(channels + kWinogradSkew),
        product_stride(points * kWinogradStrip + kWinogradSkew),
        transformed(padded(channels, kWinogradSkew)),
        products(transformed + tiles * points * input_stride),
        size(products + tiles * product_stride) {}
  Number input_stride, product_stride, transformed, products, size;
};

/// One padded row for each row of the window's span, one of zeros, and one of output for an image narrower than a tile.
template <typename Number>
struct Depthwise {
  struct Window {
    Number height, width, stride_x, dilation_y, dilation_x;
  };
  constexpr Depthwise(const Number& output_width, const Number& channels, const Number& tile, const Window& window)
      : span((window.height - 1) * window.dilation_y + 1),
        width((max(output_width, tile) - 1) * window.stride_x + (window.width - 1) * window.dilation_x + 1),
        row_stride(padded(width * channels, kLanes) + kLanes),
        size(row_stride * (span + 2)) {}
  /// In rows, and in pixels.
  Number span, width;
  Number row_stride, size;
};

/// A block's scores, the batch's keys and values as panels, and the block's queries. A row of scores may be overrun by
/// twice `lanes`.
template <typename Number>
struct Attention {
  constexpr Attention(const Number& keys, const Number& depth, const Number& value_depth, int lanes)
      : score_stride(padded(keys, kPanelWidth) + 2 * lanes),
        key_panels(score_stride * kQueryBlock),
        value_panels(key_panels + padded(keys, kPanelWidth) * depth),
        queries(value_panels + keys * padded(value_depth, kPanelWidth)),
        size(queries + depth * kQueryBlock) {}
  Number score_stride, key_panels, value_panels, queries, size;
};

}  // namespace cpu::scratch_layout
