#include "winograd.h"

#include "scratch.h"

namespace {

// The larger tile interpolates at 0, infinity and these two with both signs, as codegen/cpp/winograd.cpp does. They
// lose several times less precision than the customary 1 and 2.
constexpr float kA = 0.625F;
constexpr float kB = 1.5F;

template <float Factor, typename Wide>
INLINE Wide scale_add(Wide x, Wide sum) {
  return multiply_add(x, constant<Factor, Wide>(), sum);
}

template <typename Wide>
INLINE void spread(const Wide (&d)[4], Wide (&r)[4]) {
  r[0] = d[2] - d[0];
  r[1] = d[2] + d[1];
  r[2] = d[2] - d[1];
  r[3] = d[3] - d[1];
}

template <typename Wide>
INLINE void spread(const Wide (&d)[6], Wide (&r)[6]) {
  constexpr float kSum = kA * kA + kB * kB;
  constexpr float kProduct = kA * kA * kB * kB;
  const Wide even_a = scale_add<-kB * kB>(d[2], d[4]);
  const Wide odd_a = scale_add<-kB * kB>(d[1], d[3]);
  const Wide even_b = scale_add<-kA * kA>(d[2], d[4]);
  const Wide odd_b = scale_add<-kA * kA>(d[1], d[3]);
  r[0] = scale_add<kProduct>(d[0], scale_add<-kSum>(d[2], d[4]));
  r[1] = scale_add<kA>(odd_a, even_a);
  r[2] = scale_add<-kA>(odd_a, even_a);
  r[3] = scale_add<kB>(odd_b, even_b);
  r[4] = scale_add<-kB>(odd_b, even_b);
  r[5] = scale_add<kProduct>(d[1], scale_add<-kSum>(d[3], d[5]));
}

template <typename Wide>
INLINE void collect(const Wide (&m)[4], Wide (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
}

template <typename Wide>
INLINE void collect(const Wide (&m)[6], Wide (&y)[4]) {
  const Wide even_a = m[1] + m[2];
  const Wide odd_a = m[1] - m[2];
  const Wide even_b = m[3] + m[4];
  const Wide odd_b = m[3] - m[4];
  y[0] = m[0] + even_a + even_b;
  y[1] = scale_add<kA>(odd_a, odd_b * constant<kB, Wide>());
  y[2] = scale_add<kA * kA>(even_a, even_b * constant<kB * kB, Wide>());
  y[3] = scale_add<kA * kA * kA>(odd_a, scale_add<kB * kB * kB>(odd_b, m[5]));
}

struct Tile {
  int image, y, x;
};

template <int Side>
Tile tile_at(const Winograd& layer, int number) {
  const int across = ceil_div(layer.image.output_width, Side);
  const int down = ceil_div(layer.image.output_height, Side);
  return {number / across / down, number / across % down * Side, number % across * Side};
}

/// Writes one row for each point of the tile, `stride` apart. A row's vectors are `spacing` vectors apart.
template <int Side, int Lanes>
__attribute__((noinline)) void transform_input(const Winograd& layer, Tile tile, const float* zeros, float* to,
                                               int stride, int spacing) {
  using Wide = Vector<float, Lanes>;
  constexpr int kSpan = Side + 2;
  const Patches& image = layer.image;
  const float* pixels[kSpan][kSpan];
  for (int i = 0, y = tile.y - image.pad_top; i < kSpan; ++i, ++y) {
    for (int j = 0, x = tile.x - image.pad_left; j < kSpan; ++j, ++x) {
      const bool inside = y >= 0 && y < image.height && x >= 0 && x < image.width;
      pixels[j][i] =
          inside ? layer.input + ((tile.image * image.height + y) * image.width + x) * layer.input_stride : zeros;
    }
  }
  const int channels = image.channels;
  for (int channel = 0; channel < channels; channel += Lanes) {
    Wide halfway[kSpan][kSpan];
    Wide line[kSpan];
    for (int j = 0; j < kSpan; ++j) {
#pragma unroll
      for (int i = 0; i < kSpan; ++i) line[i] = load_as<Lanes>(pixels[j][i] + channel);
      spread(line, halfway[j]);
    }
    float* point = to + channel * spacing;
    for (int i = 0; i < kSpan; ++i) {
      Wide done[kSpan];
#pragma unroll
      for (int j = 0; j < kSpan; ++j) line[j] = halfway[j][i];
      spread(line, done);
#pragma unroll
      for (int j = 0; j < kSpan; ++j, point += stride) store(point, done[j]);
    }
  }
}

template <int Side, int Lanes>
__attribute__((noinline)) void transform_output(const Winograd& layer, Tile tile, const float* products, int left,
                                                int right) {
  using Wide = Vector<float, Lanes>;
  constexpr int kSpan = Side + 2;
  const Patches& image = layer.image;
  const int height = min(Side, image.output_height - tile.y);
  const int width = min(Side, image.output_width - tile.x);
  const int first_row = (tile.image * image.output_height + tile.y) * image.output_width + tile.x;
  const int stride = layer.output_stride;
  const int line_stride = image.output_width * stride;
  const Wide lowest = splat_as<Lanes>(layer.clamp.low);
  const Wide highest = splat_as<Lanes>(layer.clamp.high);
  for (int column = left; column < right; column += Lanes, products += Lanes) {
    Wide halfway[kSpan][Side];
    Wide line[kSpan];
    for (int j = 0; j < kSpan; ++j) {
#pragma unroll
      for (int i = 0; i < kSpan; ++i) line[i] = load_as<Lanes>(products + (i * kSpan + j) * kWinogradStrip);
      collect(line, halfway[j]);
    }
    const Wide bias = layer.bias != nullptr ? load_as<Lanes>(layer.bias + column) : Wide{};
    float* output = layer.output + first_row * stride + column;
    for (int i = 0; i < height; ++i, output += line_stride) {
      Wide done[Side];
#pragma unroll
      for (int j = 0; j < kSpan; ++j) line[j] = halfway[j][i];
      collect(line, done);
#pragma unroll
      for (int j = 0; j < Side; ++j) {
        if (j == 0 || j < width) store(output + j * stride, min(max(done[j] + bias, lowest), highest));
      }
    }
  }
  for (int i = 0, row = first_row; layer.epilogue && i < height; ++i, row += image.output_width) {
    layer.epilogue(0, row, row + width, left, right);
  }
}

/// Runs the instance of a transform in the widest vectors that divide `channels`.
template <typename Instance>
INLINE void for_channels(int channels, const Instance& in_lanes) {
  constexpr int kHalf = kMostLanes > 2 * kLanes ? kMostLanes / 2 : kLanes;
  if (channels % kMostLanes == 0) return in_lanes.template operator()<kMostLanes>();
  return channels % kHalf == 0 ? in_lanes.template operator()<kHalf>() : in_lanes.template operator()<kLanes>();
}

template <int Side>
void run_block(const Winograd& layer, int first_tile, int tiles, int left, int right, float* scratch) {
  const int points = (Side + 2) * (Side + 2);
  const int channels = layer.image.channels;
  const scratch_layout::Winograd<int> layout(tiles, channels, points);
  const int stride = layout.input_stride;
  const int product_stride = layout.product_stride;
  float* const zeros = scratch;
  float* const transformed = scratch + layout.transformed;
  float* const products = scratch + layout.products;
  clear_generously(zeros, channels);
  // Packing scatters the transform's stores, which only a wide product repays.
  const bool is_packed = right - left >= kFewestPackedColumns && can_pack(tiles, channels);
  const int point_stride = is_packed ? tiles * channels + kWinogradSkew : stride;
  const int fives_end = Tiling(tiles).fives * kTileRows;
  for (int i = 0; i < tiles; ++i) {
    const int height = i < fives_end ? kTileRows : 4;
    const int row = (i < fives_end ? i : i - fives_end) % height;
    const Tile tile = tile_at<Side>(layer, first_tile + i);
    float* const to = transformed + (is_packed ? (i - row) * channels + row * kLanes : i * points * stride);
    for_channels(channels, [&]<int Lanes> {
      transform_input<Side, Lanes>(layer, tile, zeros, to, point_stride, is_packed ? height : 1);
    });
  }
  for (int column = left; column < right; column += kWinogradStrip) {
    const int stop = min(column + kWinogradStrip, right);
    for (int point = 0; point < points; ++point) {
      multiply({.input = transformed + point * point_stride,
                .input_stride = is_packed ? channels : points * stride,
                .weights = layer.weights + (column * points + point * kWinogradStrip) * channels,
                .panel_stride = channels * kPanelWidth,
                .output = products + point * kWinogradStrip,
                .output_stride = product_stride,
                .rows = tiles,
                .columns = round_up(stop - column, kPanelWidth),
                .depth = channels,
                .is_packed = is_packed,
                .cold_weights_end = layer.weights + round_up(layer.columns, kWinogradStrip) * points * channels});
    }
    for (int i = 0; i < tiles; ++i) {
      const Tile tile = tile_at<Side>(layer, first_tile + i);
      for_channels(stop - column, [&]<int Lanes> {
        transform_output<Side, Lanes>(layer, tile, products + i * product_stride, column, stop);
      });
    }
  }
}

template <int Side>
INLINE void run_winograd(const Winograd& layer, int begin, int end, float* scratch) {
  const int tiles = layer.images * ceil_div(layer.image.output_height, Side) * ceil_div(layer.image.output_width, Side);
  for_each_block({.rows = tiles,
                  .columns = layer.columns,
                  .row_blocks = layer.tile_blocks,
                  .unit_columns = layer.columns > kWinogradStrip ? kWinogradStrip : 0},
                 begin, end, [&](int /*batch*/, int top, int bottom, int left, int right) {
                   run_block<Side>(layer, top, bottom - top, left, right, scratch);
                 });
}

}  // namespace

void run_winograd_2(const Winograd& layer, int begin, int end, float* scratch) {
  run_winograd<2>(layer, begin, end, scratch);
}

void run_winograd_4(const Winograd& layer, int begin, int end, float* scratch) {
  run_winograd<4>(layer, begin, end, scratch);
}
