#include "depthwise.h"

namespace {

/// The input rows that the window is over, each copied once with its padding, so that sliding needs no bounds.
class PaddedRows {
 public:
  PaddedRows(const Patches& image, int tile, float* memory)
      : image_(image),
        width_((max(image.output_width, tile) - 1) * image.stride_x + (image.window_width - 1) * image.dilation_x + 1),
        span_((image.window_height - 1) * image.dilation_y + 1),
        memory_(memory) {
    clear_generously(slot(span_), width_ * image.channels);
  }

  void forget() { next_ = 0; }
  [[nodiscard]] float* spare() const { return slot(span_ + 1); }

  /// Points `rows` at the rows under the window whose first is `top`, which never moves up within an image.
  void cover(const float* pixels, int top, const float** rows) {
    for (int y = max(max(next_, top), 0); y < min(top + span_, image_.height); ++y) {
      fill(slot(y % span_), pixels + y * image_.width * image_.channels);
    }
    next_ = top + span_;
    for (int tap = 0, y = top; tap < image_.window_height; ++tap, y += image_.dilation_y) {
      rows[tap] = slot(y < 0 || y >= image_.height ? span_ : y % span_);
    }
  }

 private:
  [[nodiscard]] float* slot(int index) const {
    return memory_ + index * (round_up(width_ * image_.channels, kLanes) + kLanes);
  }

  void fill(float* to, const float* from) const {
    const int channels = image_.channels;
    const int first = min(max(image_.pad_left, 0), width_);
    const int last = max(min(image_.pad_left + image_.width, width_), first);
    clear_generously(to, first * channels);
    __builtin_memcpy(to + first * channels, from + (first - image_.pad_left) * channels,
                     (last - first) * channels * sizeof(float));
    clear_generously(to + last * channels, (width_ - last) * channels);
  }

  const Patches& image_;
  int width_;
  int span_;
  float* memory_;
  int next_ = 0;
};

}  // namespace

void run_depthwise(const Depthwise& layer, SlideWindow slide, int tile, int begin, int end, float* scratch) {
  const Patches& image = layer.image;
  const int row_length = image.output_width * image.channels;
  PaddedRows padded(image, tile, scratch);
  for (int unit = begin; unit < end; ++unit) {
    const int y = unit % image.output_height;
    if (y == 0) padded.forget();
    const float* rows[kTallestWindow];
    padded.cover(layer.input + unit / image.output_height * image.height * image.width * image.channels,
                 y * image.stride_y - image.pad_top, rows);
    float* const output = layer.output + unit * row_length;
    if (image.output_width >= tile) {
      slide(rows, layer, output);
    } else {
      slide(rows, layer, padded.spare());
      __builtin_memcpy(output, padded.spare(), row_length * sizeof(float));
    }
    if (layer.epilogue)
      layer.epilogue(0, unit * image.output_width, (unit + 1) * image.output_width, 0, image.channels);
  }
}
