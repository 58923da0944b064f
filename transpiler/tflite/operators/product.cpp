// Convolutions and matrix products. Input 0 is the activation, and input 1 the weights.

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/shaping.h"
#include "transpiler/import/operations/windows.h"
#include "transpiler/tflite/operators/families.h"
#include "transpiler/tflite/operators/quantized.h"
#include "transpiler/tflite/operators/windows.h"

namespace webkiln::tflite {
namespace {

bool has_byte_codes(const Call& call, std::size_t position) {
  const auto coding = coding_of(call, Side::Input, position);
  return coding && bit_width(coding->type) <= 8;
}

/// A float activation that meets quantised weights is what TFLite calls dynamic-range quantisation.
MatMul settings_for(const Call& call) {
  return {.input_is_quantized = is_in_steps(call) && has_byte_codes(call, 0),
          .may_round_input = !coding_of(call, Side::Input, 0) && has_byte_codes(call, 1)};
}

/// Adds the bias along the last axis. Sums of steps, whose bias counts the same steps, then become the output's.
/// `channel_axis` is where the weights have the output's channels.
Value finish(Builder& b, const Call& call, Value sums, int channel_axis, std::size_t bias_position = 2) {
  const Dim channels = b.shape(sums).back();
  if (call.has_input(bias_position)) {
    sums = elementwise(b, Op::Add, sums, reshape(b, convert(b, call.input(bias_position), b.type(sums)), {channels}));
  }
  if (!is_in_steps(call)) return sums;
  const Coding weights = coding_of(call, Side::Input, 1).value();
  if (!weights.is_uniform()) {
    if (weights.axis != channel_axis) refuse("its weights' scales must go with the output's channels");
    unify(b, channels, std::ssize(weights.scales), "the output's channels and the weights' scales");
  }
  const float input_scale = coding_of(call, Side::Input, 0).value().scale();
  const float output_scale = coding_of(call, Side::Output, 0).value().scale();
  std::vector<double> scales;
  for (const double scale : weights.scales) scales.push_back(input_scale * static_cast<float>(scale) / output_scale);
  return elementwise(b, Op::Mul, sums, b.constant(Tensor::of_floats(DType::Float32, {std::ssize(scales)}, scales)));
}

/// `filter` is [outputs, channels of a group, taps...].
Value convolve(Builder& b, const Call& call, Value filter) {
  const Value image = image_input(b, call, 0, b.rank(filter));
  const Dim channels = b.shape(image)[1];
  const Dim group_channels = b.shape(filter)[1];
  if (!group_channels.is_constant() || group_channels == 0) refuse("its filter must have a known number of channels");
  const std::int64_t groups =
      channels.is_constant() ? std::max<std::int64_t>(channels.constant() / group_channels.constant(), 1) : 1;
  const Slides slides = slides_of(b, call, part(b.shape(image), 2), part(b.shape(filter), 2));
  return channels_last(b, convolution(b, image, filter, slides, groups, settings_for(call)));
}

Results lower_convolution(Builder& b, const Call& call) {
  return finish(b, call, convolve(b, call, permute(b, ranked_input(b, call, 1, 4), {0, 3, 1, 2})), 0);
}

Results lower_depthwise(Builder& b, const Call& call) {
  return finish(b, call, convolve(b, call, permute(b, ranked_input(b, call, 1, 4), {3, 0, 1, 2})), 3);
}

Results lower_convolution_3d(Builder& b, const Call& call) {
  return finish(b, call, convolve(b, call, permute(b, ranked_input(b, call, 1, 5), {4, 3, 0, 1, 2})), 4);
}

/// Input 2 is the output's shape, which the reader has swapped with the activation.
template <int Rank>
Results lower_transposed(Builder& b, const Call& call) {
  const Value image = image_input(b, call, 0, Rank);
  const Value taps = ranked_input(b, call, 1, Rank);
  const Value filter = Rank == 4 ? permute(b, taps, {3, 0, 1, 2}) : permute(b, taps, {4, 3, 0, 1, 2});
  const Shape shape = list_input(b, call, 2, {.low = 0});
  if (std::ssize(shape) != Rank) refuse("the output's shape {} must have {} entries", to_string(shape), Rank);
  const Shape extents = part(shape, 1, Rank - 1);
  const Slides slides = slides_of(b, call, extents, part(b.shape(filter), 2));
  const Value sums = transposed_convolution(b, image, filter, slides, 1, extents, settings_for(call));
  return finish(b, call, channels_last(b, sums), Rank == 4 ? 0 : 3, 3);
}

/// MediaPipe's own. Its options are three Int32s: the padding, where 1 is "same", and the strides along x and y.
Results lower_transposed_with_bias(Builder& b, const Call& call) {
  const Integers bytes = call.integers("options");
  if (bytes.size() < 12) refuse("its options must hold a padding and two strides");
  const auto option = [&](std::size_t n) { return bytes[4 * n] | bytes[4 * n + 1] << 8; };
  const Value image = image_input(b, call, 0);
  const Value filter = permute(b, ranked_input(b, call, 1, 4), {3, 0, 1, 2});
  Slides slides = declared_slides({.strides = {option(2), option(1)}}, part(b.shape(filter), 2));
  Shape extents;
  for (Slide& slide : slides) {
    const Dim last = b.shape(image)[2 + extents.size()] - 1;
    const Dim padding = option(0) == 1 ? max(slide.size - mod(last, slide.stride) - 1, 0) : Dim(0);
    slide.pad_before = floor_div(padding, 2);
    extents.push_back(max(last * slide.stride + slide.size - padding, 0));
  }
  return finish(b, call,
                channels_last(b, transposed_convolution(b, image, filter, slides, 1, extents, settings_for(call))), 0);
}

Results lower_fully_connected(Builder& b, const Call& call) {
  const Value weights = ranked_input(b, call, 1, 2, Elements::Floats);
  Value rows = ranked_input(b, call, 0, 1, kMaxRank);
  if (!call.flag("keep_num_dims")) rows = reshape_inferring(b, rows, {-1, b.shape(weights)[1]});
  return finish(b, call, matmul(b, rows, transpose_matrices(b, weights), settings_for(call)), 0);
}

Results lower_batch_matmul(Builder& b, const Call& call) {
  const auto factor = [&](std::size_t position, std::string_view flag) {
    const Value matrices = ranked_input(b, call, position, 2, kMaxRank, Elements::Numbers);
    // Plain bytes give sums of 32 bits.
    const Value wide = is_float(b.type(matrices)) ? matrices : convert(b, matrices, DType::Int32);
    return call.flag(flag) ? transpose_matrices(b, wide) : wide;
  };
  const Value left = factor(0, "adj_x");
  const Value right = factor(1, "adj_y");
  return finish(b, call, matmul(b, left, right, settings_for(call)), b.rank(right) - (call.flag("adj_y") ? 2 : 1));
}

}  // namespace

Rows product_operators() {
  return {
      {"BATCH_MATMUL", lower_batch_matmul, Takes::OwnSteps},
      {"CONV_2D", lower_convolution, Takes::OwnSteps},
      {"CONV_3D", lower_convolution_3d, Takes::OwnSteps},
      {"CONV_3D_TRANSPOSE", lower_transposed<5>, Takes::OwnSteps},
      {"Convolution2DTransposeBias", lower_transposed_with_bias, Takes::OwnSteps},
      {"DEPTHWISE_CONV_2D", lower_depthwise, Takes::OwnSteps},
      {"FULLY_CONNECTED", lower_fully_connected, Takes::OwnSteps},
      {"TRANSPOSE_CONV", lower_transposed<4>, Takes::OwnSteps},
  };
}

}  // namespace webkiln::tflite
