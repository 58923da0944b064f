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

/// Copies `count` pixels from `x` on, with zeros for those outside the line.
INLINE void copy_line(const Patches& image, const float* line, int pixel_stride, int x, int count, float* to) {
  const int channels = image.channels;
  const int first = line == nullptr ? count : min(max(-x, 0), count);
  const int last = max(min(image.width - x, count), first);
  clear_generously(to, first * channels);
  if (pixel_stride == channels) {
    copy_generously(to + first * channels, line + (x + first) * channels, (last - first) * channels);
  } else {
    for (int at = first; at < last; ++at) copy_generously(to + at * channels, line + (x + at) * pixel_stride, channels);
  }
  clear_generously(to + last * channels, (count - last) * channels);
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

bool gather_lines(const Patches& patches, const float* input, int pixel_stride, int top, int bottom, float* to,
                  Lines& lines) {
  const Patches image = patches;
  const int runs_across = image.dilation_x == 1 ? 1 : image.window_width;
  lines.length = image.window_width / runs_across * image.channels;
  lines.count = image.window_height * runs_across;
  const int span = (image.window_width - 1) * image.dilation_x + 1;
  const int output_lines = (bottom - 1) / image.output_width - top / image.output_width + 1;
  const int pixels = (bottom - top - output_lines) * image.stride_x + output_lines * span;
  // The product's loop takes eight steps a turn, and any others slowly.
  const bool has_long_runs = lines.length >= 8 * (lines.length % 8 + 1);
  if (!has_long_runs || bottom - top > Lines::kMostRows || lines.count > Lines::kMostRuns ||
      4 * pixels > 3 * (bottom - top) * image.window_width) {
    return false;
  }
  const int pitch = pixels * image.channels + kLanes;
  for (int run = 0; run < lines.count; ++run) {
    lines.offsets[run] = run / runs_across * pitch + run % runs_across * image.dilation_x * image.channels;
  }
  for (int row = top, start = 0; row < bottom;) {
    const int x = row % image.output_width;
    const int count = min(image.output_width - x, bottom - row);
    const int width = (count - 1) * image.stride_x + span;
    const int first_line = row / image.output_width / image.output_height * image.height;
    int y = row / image.output_width % image.output_height * image.stride_y - image.pad_top;
    for (int tap = 0; tap < image.window_height; ++tap, y += image.dilation_y) {
      const float* const line =
          y < 0 || y >= image.height ? nullptr : input + (first_line + y) * image.width * pixel_stride;
      copy_line(image, line, pixel_stride, x * image.stride_x - image.pad_left, width, to + tap * pitch + start);
    }
    for (int i = 0; i < count; ++i) lines.rows[row++ - top] = start + i * image.stride_x * image.channels;
    start += width * image.channels;
  }
  return true;
}
