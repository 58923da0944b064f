#include "depthwise.h"

#include "scratch.h"

namespace {

/// The input rows that the window is over, each copied once with its padding, so that sliding needs no bounds.
class PaddedRows {
 public:
  PaddedRows(const Patches& image, int tile, float* memory)
      : image_(image),
        layout_(image.output_width, image.channels, tile,
                {image.window_height, image.window_width, image.stride_x, image.dilation_y, image.dilation_x}),
        memory_(memory) {
    clear_generously(slot(layout_.span), layout_.width * image.channels);
  }

  void forget() { next_ = 0; }
  [[nodiscard]] float* spare() const { return slot(layout_.span + 1); }

  /// Points `rows` at the rows under the window whose first is `top`, which never moves up within an image.
  void cover(const float* pixels, int top, const float** rows) {
    for (int y = max(max(next_, top), 0); y < min(top + layout_.span, image_.height); ++y) {
      fill(slot(y % layout_.span), pixels + y * image_.width * image_.channels);
    }
    next_ = top + layout_.span;
    for (int tap = 0, y = top; tap < image_.window_height; ++tap, y += image_.dilation_y) {
      rows[tap] = slot(y < 0 || y >= image_.height ? layout_.span : y % layout_.span);
    }
  }

 private:
  [[nodiscard]] float* slot(int index) const { return memory_ + index * layout_.row_stride; }

  void fill(float* to, const float* from) const {
    const int channels = image_.channels;
    const int first = min(max(image_.pad_left, 0), layout_.width);
    const int last = max(min(image_.pad_left + image_.width, layout_.width), first);
    clear_generously(to, first * channels);
    __builtin_memcpy(to + first * channels, from + (first - image_.pad_left) * channels,
                     (last - first) * channels * sizeof(float));
    clear_generously(to + last * channels, (layout_.width - last) * channels);
  }

  const Patches& image_;
  scratch_layout::Depthwise<int> layout_;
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
