#include "attention.h"

#include "scratch.h"

namespace {

/// With fewer queries than this, as when decoding, packing keys and values would cost more than using them.
constexpr int kFewestPacked = 3;

__attribute__((noinline)) void pack_keys(const Attention& attention, const float* keys, float* panels) {
  const int depth = attention.depth;
  for (int first = 0; first < round_up(attention.keys, kPanelWidth); first += 4) {
    float* to = panels + first / kPanelWidth * depth * kPanelWidth + first % kPanelWidth;
    const float* from[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) from[i] = keys + min(first + i, attention.keys - 1) * attention.key_stride;
    int k = 0;
    for (; k + 4 <= depth; k += 4) {
      Floats block[4] = {load(from[0] + k), load(from[1] + k), load(from[2] + k), load(from[3] + k)};
      transpose(block);
#pragma unroll
      for (int i = 0; i < 4; ++i) store(to + (k + i) * kPanelWidth, block[i]);
    }
    for (; k < depth; ++k) store(to + k * kPanelWidth, Floats{from[0][k], from[1][k], from[2][k], from[3][k]});
  }
}

__attribute__((noinline)) void pack_values(const Attention& attention, const float* values, float* panels) {
  for (int left = 0; left < attention.value_depth; left += kPanelWidth) {
    for (int key = 0; key < attention.keys; ++key, panels += kPanelWidth) {
      const float* from = values + key * attention.value_stride + left;
      store(panels, load(from));
      store(panels + kLanes, load(from + kLanes));
    }
  }
}

__attribute__((noinline)) void score_directly(const Attention& attention, const float* query, const float* keys,
                                              float* scores) {
  const int whole = attention.depth / kLanes * kLanes;
  for (int key = 0; key < attention.keys; ++key, keys += attention.key_stride) {
    Floats sums = {};
    for (int k = 0; k < whole; k += kLanes) sums = multiply_add(load(query + k), load(keys + k), sums);
    float sum = sum_of(sums);
    for (int k = whole; k < attention.depth; ++k) sum += query[k] * keys[k];
    scores[key] = sum;
  }
}

__attribute__((noinline)) void mix_directly(const Attention& attention, const float* weights, const float* values,
                                            float* output) {
  const int whole = attention.value_depth / kLanes * kLanes;
  for (int k = 0; k < attention.value_depth; ++k) output[k] = 0;
  for (int key = 0; key < attention.keys; ++key, values += attention.value_stride) {
    const Floats weight = splat(weights[key]);
    for (int k = 0; k < whole; k += kLanes) store(output + k, multiply_add(weight, load(values + k), load(output + k)));
    for (int k = whole; k < attention.value_depth; ++k) output[k] += weight[0] * values[k];
  }
}

/// Turns scores into weights that still need scaling, and returns that scale.
__attribute__((noinline)) float exponentiate(float* scores, int count, bool zero_masked) {
  using Wide = Vector<float, kMostLanes>;
  const Wide lowest = splat_as<kMostLanes>(-kInfinity);
  store(scores + count, lowest);
  Wide largest = lowest;
  for (int i = 0; i < count; i += kMostLanes) largest = max(largest, load_as<kMostLanes>(scores + i));
  const Wide shift = splat_as<kMostLanes>(largest_of(largest));
  Wide sums = {};
  for (int i = 0; i < count; i += kMostLanes) {
    // Weights this small change no sum, and their products would be subnormal, which is very slow.
    const Wide shifted = load_as<kMostLanes>(scores + i) - shift;
    const Wide weight = shifted < constant<-60.0F, Wide>() ? Wide{} : exp(shifted);
    store(scores + i, weight);
    sums += weight;
  }
  const float sum = sum_of(sums);
  if (sum > 0 || (!zero_masked && count > 0)) return 1 / sum;
  clear_generously(scores, count);
  return 0;
}

__attribute__((noinline)) void scale_row(float* row, int count, float scale) {
  int k = 0;
  for (; k + kLanes <= count; k += kLanes) store(row + k, load(row + k) * scale);
  for (; k < count; ++k) row[k] *= scale;
}

}  // namespace

void run_attention(const Attention& attention, int begin, int end, float* scratch) {
  const scratch_layout::Attention<int> layout(attention.keys, attention.depth, attention.value_depth, kMostLanes);
  const int score_stride = layout.score_stride;
  float* const scores = scratch;
  float* const key_panels = scratch + layout.key_panels;
  float* const value_panels = scratch + layout.value_panels;
  const bool packs = attention.queries >= kFewestPacked;
  const int blocks = ceil_div(attention.queries, kQueryBlock);
  AttentionOperands operands;
  for (int unit = begin; unit < end; ++unit) {
    const int batch = unit / blocks;
    const int top = unit % blocks * kQueryBlock;
    const int rows = min(kQueryBlock, attention.queries - top);
    if (unit == begin || top == 0) {
      attention.locate(batch, operands);
      if (packs) {
        pack_keys(attention, operands.key, key_panels);
        pack_values(attention, operands.value, value_panels);
      }
    }
    const float* const queries = operands.query + top * attention.query_stride;
    float* const output = operands.output + top * attention.output_stride;
    if (packs) {
      multiply({.input = queries,
                .input_stride = attention.query_stride,
                .weights = key_panels,
                .panel_stride = attention.depth * kPanelWidth,
                .output = scores,
                .output_stride = score_stride,
                .rows = rows,
                .columns = round_up(attention.keys, kPanelWidth),
                .depth = attention.depth});
    }
    float scales[kQueryBlock];
    for (int row = 0; row < rows; ++row) {
      float* const line = scores + row * score_stride;
      if (!packs) score_directly(attention, queries + row * attention.query_stride, operands.key, line);
      if (attention.score) attention.score(batch, top + row, line);
      scales[row] = exponentiate(line, attention.keys, attention.zero_masked_rows);
      if (!packs) mix_directly(attention, line, operands.value, output + row * attention.output_stride);
    }
    if (packs) {
      multiply({.input = scores,
                .input_stride = score_stride,
                .weights = value_panels,
                .panel_stride = attention.keys * kPanelWidth,
                .output = output,
                .output_stride = attention.output_stride,
                .rows = rows,
                .columns = attention.value_depth,
                .depth = attention.keys});
    }
    for (int row = 0; row < rows; ++row)
      scale_row(output + row * attention.output_stride, attention.value_depth, scales[row]);
  }
}
