#include "sparse.h"

namespace {

/// The weights of a run take 16 KiB, and stay in the first-level cache while the rows pass.
constexpr int kSparseDepth = 128;
constexpr int kPanels = kSparseColumns / kPanelWidth;
constexpr int kStepBytes = kPanelWidth * sizeof(float);

struct Run {
  const u8* weights;
  const i32* ends;
  const float* start;
  float* output;
  int first, start_stride;
  Clamp clamp;
  /// The next run's weights, of which each row asks for `pace` bytes of each panel.
  const u8* ahead;
  int pace;
};

__attribute__((noinline)) void multiply_run(const SparseRows& rows, const Product& product, const Run& run) {
  const int panel_bytes = product.panel_stride * sizeof(float);
  const u8* const weights = run.weights;
  const Nonzero* element = rows.elements + run.first;
  for (int row = 0; row < product.rows; ++row) {
    for (int at = row * run.pace; at < min((row + 1) * run.pace, kSparseDepth * kStepBytes); at += kLineBytes) {
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) prefetch(run.ahead + panel * panel_bytes + at);
    }
    Floats sums[2 * kPanels];
    const float* const start = run.start + row * run.start_stride;
#pragma unroll
    for (int i = 0; i < 2 * kPanels; ++i) sums[i] = load(start + i * kLanes);
    for (const Nonzero* const stop = rows.elements + run.ends[row]; element != stop; ++element) {
      Floats x = splat(element->value);
      pin(x);
      const u8* step = weights + element->place;
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel, step += panel_bytes) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          Floats& sum = sums[2 * panel + half];
          sum = multiply_add(x, load(reinterpret_cast<const float*>(step) + half * kLanes), sum);
          pin(sum);
        }
      }
    }
    const Floats lowest = splat(run.clamp.low);
    const Floats highest = splat(run.clamp.high);
    float* const output = run.output + row * product.output_stride;
#pragma unroll
    for (int i = 0; i < 2 * kPanels; ++i) store(output + i * kLanes, min(max(sums[i], lowest), highest));
  }
}

}  // namespace

bool is_sparse(const float* input, int stride, int rows, int columns, int depth) {
  constexpr int kSamples = 4;
  if (rows < kSamples || columns < kSparseColumns || depth < kLanes) return false;
  Ints counts = {};
  for (int sample = 0; sample < kSamples; ++sample) {
    const float* const row = input + (2 * sample + 1) * rows / (2 * kSamples) * stride;
    for (int k = 0; k + kLanes <= depth; k += kLanes) counts -= load(row + k) != Floats{};
  }
  const float density = sum_of(convert<float>(counts)) / static_cast<float>(kSamples * (depth / kLanes * kLanes));
  // As shares of the dense product's time: the multiply-adds, compacting, and loading and storing the sums.
  return 1.25F * density + 6.0F / columns + 5.0F / min(depth, kSparseDepth) < 0.95F;
}

SparseRows compact_rows(const float* input, int stride, int rows, int depth, float* memory) {
  auto* const elements = reinterpret_cast<Nonzero*>(memory);
  const SparseRows sparse = {elements, reinterpret_cast<i32*>(elements + rows * depth + kLanes)};
  i32* end = sparse.ends;
  int count = 0;
  Ints first_places = Ints{0, 1, 2, 3} * kStepBytes;
  Ints stride_of_places = splat(kLanes * kStepBytes);
  pin(stride_of_places);
  for (int first = 0; first < depth; first += kSparseDepth) {
    const int length = min(kSparseDepth, depth - first);
    for (int row = 0; row < rows; ++row) {
      const float* from = input + row * stride + first;
      Ints places = first_places;
      const auto keep = [&](int lanes) __attribute__((always_inline)) {
        const Floats x = load(from);
        lanes &= bits_of(x != Floats{});
        const Ints values = compress(bit_cast<Ints>(x), lanes);
        const Ints kept = compress(places, lanes);
        i32* const to = reinterpret_cast<i32*>(elements + count);
        store(to, __builtin_shufflevector(values, kept, 0, 4, 1, 5));
        store(to + kLanes, __builtin_shufflevector(values, kept, 2, 6, 3, 7));
        count += __builtin_popcount(lanes);
      };
      for (const float* const stop = from + length / kLanes * kLanes; from != stop; from += kLanes) {
        keep(-1);
        places += stride_of_places;
      }
      if (length % kLanes != 0) keep((1 << length % kLanes) - 1);
      *end++ = count;
    }
  }
  return sparse;
}

void multiply_sparse(const SparseRows& rows, const Product& product) {
  const int pace = round_up(ceil_div(kSparseDepth * kStepBytes, product.rows), kLineBytes);
  for (int left = 0; left < product.columns; left += kSparseColumns) {
    const float* const strip = product.weights + left / kPanelWidth * product.panel_stride;
    const i32* ends = rows.ends;
    for (int k = 0; k < product.depth; k += kSparseDepth, ends += product.rows) {
      const bool resumes = product.resumes || k > 0;
      const bool is_last = k + kSparseDepth >= product.depth;
      const float* const next =
          is_last ? strip + kPanels * product.panel_stride : strip + (k + kSparseDepth) * kPanelWidth;
      const bool is_followed =
          next + (kPanels - 1) * product.panel_stride + kSparseDepth * kPanelWidth <= product.cold_weights_end;
      float* const output = product.output + left;
      multiply_run(rows, product,
                   {.weights = reinterpret_cast<const u8*>(strip + k * kPanelWidth),
                    .ends = ends,
                    .start = resumes ? output : (product.bias != nullptr ? product.bias + left : kZeros),
                    .output = output,
                    .first = k == 0 ? 0 : ends[-1],
                    .start_stride = resumes ? product.output_stride : 0,
                    .clamp = is_last ? product.clamp : Clamp{},
                    .ahead = reinterpret_cast<const u8*>(next),
                    .pace = is_followed ? pace : 0});
    }
  }
}
