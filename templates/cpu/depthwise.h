// A depthwise convolution. It is instantiated for each layer, so that every offset in its inner loop is a constant.
#pragma once

#include "kernel.h"

/// A unit is one row of the output. There are at least kLanes channels.
struct Depthwise {
  const float* input;
  const float* filter;
  const float* bias;
  /// For an instance that `Rescales`, which rounds each sum times its channel's scale.
  const float* scales;
  float* output;
  Patches image;
  Clamp clamp = {};
  Epilogue epilogue = {};
};

/// Slides a window of `Height` x `Width` along padded rows, `Tile` pixels at a time. Each pixel that is loaded serves
/// every window of the tile that covers it. For wasm, codegen/wasm/slide_window.cpp writes the same loops.
template <int Channels, int Height, int Width, int Stride, int Dilation, int Tile, int Rescales,
          int Lanes = (Channels >= kMostLanes ? kMostLanes : kLanes)>
__attribute__((noinline)) void slide_window(const float* const* rows, const Depthwise& layer, float* output) {
  using Wide = Vector<float, Lanes>;
  const int width = layer.image.output_width;
  for (int left = 0; left < width; left += Tile) {
    // The last tile overlaps the one before it rather than leave the row, and so does the last vector of channels.
    const int x = max(min(left, width - Tile), 0);
#pragma clang loop unroll(disable)
    for (int first = 0; first < Channels; first += Lanes) {
      const int channel = Channels % Lanes == 0 ? first : min(first, Channels - Lanes);
      Wide sums[Tile];
      const Wide bias = load_as<Lanes>(layer.bias + channel);
#pragma unroll
      for (Wide& sum : sums) sum = bias;
      const float* filter = layer.filter + channel;
#pragma clang loop unroll(disable)
      for (int y = 0; y < Height; ++y, filter += Width * Channels) {
        const float* pixels = rows[y] + x * Stride * Channels + channel;
        Wide taps[Width];
#pragma unroll
        for (int tap = 0; tap < Width; ++tap) taps[tap] = load_as<Lanes>(filter + tap * Channels);
#pragma unroll
        for (int at = 0; at <= (Tile - 1) * Stride + (Width - 1) * Dilation; ++at) {
          const Wide pixel = load_as<Lanes>(pixels + at * Channels);
#pragma unroll
          for (int tap = 0; tap < Width; ++tap) {
            const int start = at - tap * Dilation;
            if (start >= 0 && start % Stride == 0 && start / Stride < Tile) {
              sums[start / Stride] = multiply_add(pixel, taps[tap], sums[start / Stride]);
            }
          }
        }
      }
      if constexpr (Rescales != 0) {
#pragma unroll
        for (Wide& sum : sums) sum = round(sum * load_as<Lanes>(layer.scales + channel));
      }
      const volatile Clamp& clamp = layer.clamp;
      const Wide lowest = splat_as<Lanes>(clamp.low);
      const Wide highest = splat_as<Lanes>(clamp.high);
      float* to = output + x * Channels + channel;
#pragma unroll
      for (int i = 0; i < Tile; ++i) store(to + i * Channels, min(max(sums[i], lowest), highest));
    }
  }
}

using SlideWindow = void (*)(const float* const* rows, const Depthwise& layer, float* output);

/// `slide` needs rows of at least `tile` output pixels.
EXPORTED("run_depthwise")
void run_depthwise(const Depthwise& layer, SlideWindow slide, int tile, int begin, int end, float* scratch);
