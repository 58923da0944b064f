#include "transpiler/interpreter/products.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "transpiler/ir/scalar_math.h"

namespace webkiln {
namespace {

/// A tile of this many rows and one panel of columns stays in registers.
constexpr int kTileRows = 4;
/// Adding up runs of this many terms first loses fewer digits than one long sum would.
constexpr std::int64_t kRun = 256;

using PanelRow = float __attribute__((vector_size(kPanelWidth * sizeof(float))));

/// A right operand as panels [ceil(columns / kPanelWidth), depth, kPanelWidth].
class Panels {
 public:
  Panels(std::int64_t depth, std::int64_t columns)
      : depth_(depth),
        columns_(columns),
        panels_(DType::Float32, {(columns + kPanelWidth - 1) / kPanelWidth, depth, kPanelWidth}) {}

  void fill(const float* matrix, std::int64_t row_stride, std::int64_t column_stride) {
    float* next = panels_.elements<float>().data();
    for (std::int64_t first = 0; first < columns_; first += kPanelWidth) {
      const std::int64_t width = std::min<std::int64_t>(kPanelWidth, columns_ - first);
      for (std::int64_t k = 0; k < depth_; ++k, next += kPanelWidth) {
        for (std::int64_t i = 0; i < width; ++i) next[i] = matrix[k * row_stride + (first + i) * column_stride];
      }
    }
  }

  /// Adds to `output` the product of `left`, which is [rows, depth], and this.
  void multiply(const float* left, std::int64_t rows, float* output, std::int64_t output_stride) const {
    const float* panels = panels_.elements<float>().data();
    for (std::int64_t k = 0; k < depth_; k += kRun) {
      for (std::int64_t column = 0; column < columns_; column += kPanelWidth) {
        const std::int64_t width = std::min<std::int64_t>(kPanelWidth, columns_ - column);
        for (std::int64_t row = 0; row < rows; row += kTileRows) {
          const std::int64_t height = std::min<std::int64_t>(kTileRows, rows - row);
          const auto sums = tile(left + row * depth_ + k, height, panels + column * depth_ + k * kPanelWidth,
                                 std::min(kRun, depth_ - k));
          for (std::int64_t y = 0; y < height; ++y) {
            for (std::int64_t x = 0; x < width; ++x) output[(row + y) * output_stride + column + x] += sums[y][x];
          }
        }
      }
    }
  }

 private:
  [[nodiscard]] std::array<PanelRow, kTileRows> tile(const float* left, std::int64_t height, const float* panel,
                                                     std::int64_t count) const {
    std::array<const float*, kTileRows> rows{};
    for (int y = 0; y < kTileRows; ++y) rows[y] = left + std::min<std::int64_t>(y, height - 1) * depth_;
    std::array<PanelRow, kTileRows> sums{};
    for (int k = 0; k < count; ++k) {
      PanelRow weights;
      std::memcpy(&weights, panel + k * kPanelWidth, sizeof weights);
#pragma GCC unroll 4
      for (int y = 0; y < kTileRows; ++y) sums[y] += weights * rows[y][k];
    }
    return sums;
  }

  std::int64_t depth_;
  std::int64_t columns_;
  Tensor panels_;
};

/// Gives every NaN the same bits.
void settle_nans(Tensor& output) {
  for (float& sum : output.elements<float>()) sum = static_cast<float>(round_to(DType::Float32, sum));
}

/// One row of `patches` for each pixel of one output row: the window around it, over one group's channels.
void gather_patches(const Window& window, std::array<std::int64_t, 2> corner, const Tensor& image, std::int64_t batch,
                    std::int64_t first_channel, Tensor& patches) {
  const std::int64_t height = image.shape()[1];
  const std::int64_t width = image.shape()[2];
  const std::int64_t channels = patches.shape()[1] / (window.size[0] * window.size[1]);
  std::ranges::fill(patches.elements<float>(), 0.0F);
  float* next = patches.elements<float>().data();
  for (std::int64_t pixel = 0; pixel < patches.shape()[0]; ++pixel) {
    for (std::int64_t tap = 0; tap < window.size[0] * window.size[1]; ++tap, next += channels) {
      const std::int64_t y = corner[0] + tap / window.size[1] * window.dilation[0];
      const std::int64_t x = corner[1] + pixel * window.stride[1] + tap % window.size[1] * window.dilation[1];
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      const std::int64_t offset = ((batch * height + y) * width + x) * image.shape()[3] + first_channel;
      std::copy_n(image.elements<float>().data() + offset, channels, next);
    }
  }
}

}  // namespace

void multiply_matrices(const Tensor& left, const Tensor& right, Tensor& output) {
  if (output.size() == 0 || left.size() == 0) return;
  const std::int64_t rows = left.shape().end()[-2];
  const std::int64_t depth = left.shape().back();
  const std::int64_t columns = right.shape().back();
  Panels panels(depth, columns);
  for (std::int64_t batch = 0; batch < output.size() / (rows * columns); ++batch) {
    panels.fill(right.elements<float>().data() + batch * depth * columns, columns, 1);
    panels.multiply(left.elements<float>().data() + batch * rows * depth, rows,
                    output.elements<float>().data() + batch * rows * columns, columns);
  }
  settle_nans(output);
}

void convolve(const Conv& conv, std::array<std::int64_t, 2> pad_before, const Tensor& image, const Tensor& filter,
              Tensor& output) {
  if (output.size() == 0 || filter.size() == 0) return;
  const std::int64_t height = output.shape()[1];
  const std::int64_t width = output.shape()[2];
  const std::int64_t filters = output.shape()[3];
  const std::int64_t group_filters = filters / conv.groups;
  const std::int64_t depth = filter.size() / filters;
  Tensor patches(DType::Float32, {width, depth});
  Panels panels(depth, group_filters);
  for (std::int64_t group = 0; group < conv.groups; ++group) {
    panels.fill(filter.elements<float>().data() + group * group_filters * depth, 1, depth);
    for (std::int64_t row = 0; row < output.shape()[0] * height; ++row) {
      const std::array corner{row % height * conv.window.stride[0] - pad_before[0], -pad_before[1]};
      gather_patches(conv.window, corner, image, row / height, group * filter.shape()[3], patches);
      panels.multiply(patches.elements<float>().data(), width,
                      output.elements<float>().data() + row * width * filters + group * group_filters, filters);
    }
  }
  settle_nans(output);
}

}  // namespace webkiln
