#include "patches.h"

namespace {

/// Copies one row of the window of each of `count` neighbouring pixels, from a line of the image. The first's leftmost
/// tap is at `x`.
INLINE void gather_window_rows(const Patches& image, const float* line, int pixel_stride, int x, int count, float* to,
                               int stride) {
  const int length = image.window_width * image.channels;
  const int last_whole =
      pixel_stride == image.channels && image.dilation_x == 1 ? image.width - image.window_width : -1;
  for (; count > 0; --count, x += image.stride_x, to += stride) {
    if (x >= 0 && x <= last_whole) {
      const float* from = line + x * pixel_stride;
      for (int i = 0; i < length; i += kGatheredAtOnce) {
#pragma unroll
        for (int j = 0; j < kGatheredAtOnce; j += kLanes) store(to + i + j, load(from + i + j));
      }
      continue;
    }
    for (int tap = 0, at = x; tap < image.window_width; ++tap, at += image.dilation_x) {
      if (at < 0 || at >= image.width) {
        clear_generously(to + tap * image.channels, image.channels);
      } else {
        copy_generously(to + tap * image.channels, line + at * pixel_stride, image.channels);
      }
    }
  }
}

}  // namespace

void gather_patches(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                    int stride) {
  const Patches image = patches;
  const int length = image.window_width * image.channels;
  for (int row = top; row < bottom;) {
    const int x = row % image.output_width;
    const int count = min(image.output_width - x, bottom - row);
    const int first_line = row / image.output_width / image.output_height * image.height;
    int y = row / image.output_width % image.output_height * image.stride_y - image.pad_top;
    for (int tap = 0; tap < image.window_height; ++tap, y += image.dilation_y) {
      if (y < 0 || y >= image.height) {
        for (int i = 0; i < count; ++i) clear_generously(to + i * stride + tap * length, length);
      } else {
        gather_window_rows(image, input + (first_line + y) * image.width * pixel_stride, pixel_stride,
                           x * image.stride_x - image.pad_left, count, to + tap * length, stride);
      }
    }
    row += count;
    to += count * stride;
  }
}
