#include <algorithm>
#include <cmath>

#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "templates/cpu/scratch.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

constexpr std::int64_t kStrip = cpu::kWinogradStrip;

Dim image_count(const Gemm& gemm) {
  return floor_div(gemm.rows, gemm.patches->output_size[0] * gemm.patches->output_size[1]);
}

Dim tile_count(const Gemm& gemm, std::int64_t side) {
  return image_count(gemm) * ceil_div(gemm.patches->output_size[0], side) *
         ceil_div(gemm.patches->output_size[1], side);
}

bool has_fraction(const ValueInfo& value) {
  return value.constant && !all_elements(*value.constant, [](double x) { return x == std::floor(x); });
}

bool is_candidate(const Graph& graph, const Gemm& gemm) {
  const int lanes = cpu::kLanes;
  if (!gemm.patches || gemm.batches != 1 || gemm.input.offset != 0 || !gemm.columns.is_constant() ||
      !gemm.depth.is_constant())
    return false;
  const Window& window = gemm.patches->window;
  // Whole-number weights stand for an integer convolution, whose sums must stay exact.
  const bool is_real = any_of(gemm.weights, [&](const Expr& x) {
    return is_float(x.type()) && (x.op() == Op::Mul || (x.op() == Op::Load && has_fraction(graph[x->source])));
  });
  const bool is_fixed = std::ranges::all_of(loads_of(gemm.weights),
                                            [&](const Expr& load) { return graph[load->source].constant.has_value(); });
  return window == Window{.size = {3, 3}, .pad_before = window.pad_before} && is_real && is_fixed &&
         gemm.columns.constant() % lanes == 0 && gemm.patches->channels.constant() % lanes == 0;
}

/// The side of the tile that takes the least time, or 0 for the direct product. Time is counted in multiply-adds.
std::int64_t best_side(const Gemm& gemm) {
  constexpr double kPerStreamedWeight = 9;
  constexpr double kPerTransformedPoint = 22;
  const double channels = estimate(gemm.patches->channels);
  const double columns = estimate(gemm.columns);
  std::int64_t best = 0;
  // It must win clearly, since it costs memory and time at load.
  double least = 0.85 * 9 * channels * columns * std::max(estimate(gemm.rows), kPerStreamedWeight);
  for (const std::int64_t side : {2, 4}) {
    const double tiles = estimate(tile_count(gemm, side));
    const double time =
        static_cast<double>((side + 2) * (side + 2)) * (channels * columns * std::max(tiles, kPerStreamedWeight) +
                                                        tiles * (channels + columns) * kPerTransformedPoint / 2);
    if (time < least) std::tie(best, least) = std::pair(side, time);
  }
  return best;
}

/// Takes three taps to the points at which templates/cpu/winograd.cpp interpolates.
Tensor filter_transform(std::int64_t side) {
  const std::vector<double> points =
      side == 4 ? std::vector{0.0, 0.625, -0.625, 1.5, -1.5} : std::vector{0.0, 1.0, -1.0};
  std::vector<double> rows;
  for (const double point : points) {
    double product = 1;
    for (const double other : points) product *= other == point ? 1 : point - other;
    rows.insert(rows.end(), {1 / product, point / product, point * point / product});
  }
  rows.insert(rows.end(), {0, 0, 1});
  return Tensor::of_floats(DType::Float32, {side + 2, 3}, rows);
}

/// A Map of constants, which therefore runs once, at load: the download keeps the nine taps that all backends share.
Node transformed_weights(Graph& graph, const Node& node, std::int64_t side) {
  const Gemm& gemm = *node.as<Gemm>();
  const Dim& channels = gemm.patches->channels;
  const Shape shape = {ceil_div(gemm.columns, kStrip), side + 2, side + 2, kStrip / kPanelWidth, channels, kPanelWidth};
  const Index at = axes_of(shape);
  const Dim column = at[0] * kStrip + at[3] * kPanelWidth + at[5];
  const Value transform = graph.new_constant(filter_transform(side));
  Expr sum = 0.0;
  for (int y = 0; y < 3; ++y) {
    for (int x = 0; x < 3; ++x) {
      const Expr tap = at_indices(gemm.weights, {0, (y * 3 + x) * channels + at[4], column});
      sum = sum + tap * (graph.load(transform, Index{at[1], y}) * graph.load(transform, Index{at[2], x}));
    }
  }
  return {
      Map{branch(less(column, gemm.columns), sum, 0.0)}, {}, {graph.new_value(DType::Float32, shape)}, node.origins};
}

}  // namespace

std::vector<Launch> cpp_winograd(const code::Features& features, Graph& graph, const Node& node,
                                 const Outlets& outlets) {
  const Gemm& gemm = *node.as<Gemm>();
  const std::int64_t side = is_candidate(graph, gemm) ? best_side(gemm) : 0;
  if (side == 0) return {};
  // Skipping zeros cannot be combined with it. That saves as much as the smaller tile does, and as a few large ones do
  // deep in a trained network, where the transformed weights take most memory.
  constexpr double kFewTiles = 16;
  constexpr double kManyPairs = 32768;
  const bool is_deep =
      estimate(tile_count(gemm, side)) <= kFewTiles && estimate(gemm.patches->channels * gemm.columns) >= kManyPairs;
  if ((side == 2 || is_deep) && gemm.columns.constant() >= 2 * kStrip && can_skip_zeros(features, graph, gemm) &&
      clamp_of(graph, node.inputs[0]).low == 0)
    return {};
  const Node weights = transformed_weights(graph, node, side);

  const Dim& channels = gemm.patches->channels;
  const std::int64_t points = (side + 2) * (side + 2);
  // A block's transformed input should stay in the second-level cache, yet each block streams all the weights.
  constexpr std::int64_t kBlockFloats = 65536;
  const std::int64_t block_tiles =
      std::clamp<std::int64_t>(kBlockFloats / points / channels.constant() / 5 * 5, 25, 40);
  const Dim tile_blocks = ceil_div(tile_count(gemm, side), block_tiles);

  CppKernel kernel(features, graph, node.outputs[0], outlets);
  const Shape extents = {1, gemm.rows, gemm.columns};
  const auto [clamp, epilogue] = kernel.epilogue(gemm.epilogue, extents, offset_in(gemm.output, extents));
  const bool has_bias = node.inputs.size() > 1;
  const code::Fields fields = {
      {"input", kernel.operand(node.inputs[0])},
      {"weights", kernel.operand(weights.outputs[0])},
      {"bias", has_bias ? kernel.operand(node.inputs[1]) : code::null(code::read_only(DType::Float32))},
      {"output", offset_by(kernel.output(), kernel.parameter(gemm.output.offset))},
      {"image", kernel.patches("image", *gemm.patches)},
      {"images", kernel.parameter(image_count(gemm))},
      {"columns", kernel.parameter(gemm.columns)},
      {"input_stride", kernel.parameter(gemm.input.row_stride)},
      {"output_stride", kernel.parameter(gemm.output.row_stride)},
      {"tile_blocks", kernel.parameter(tile_blocks)},
      {"clamp", clamp},
      {"epilogue", epilogue}};
  kernel.call(side == 2 ? "run_winograd_2" : "run_winograd_4", {code::record("Winograd", fields)});
  const cpu::scratch_layout::Winograd<Dim> scratch(min(tile_count(gemm, side), block_tiles), channels, points);
  const Dim units = gemm.columns.constant() > kStrip ? tile_blocks * ceil_div(gemm.columns, kStrip)
                                                     : row_units(tile_count(gemm, side), cpu::kTileRows);
  return {cpp_map(features, graph, weights, {weights.outputs[0]}),
          kernel.finish(KernelKind::Winograd, units, scratch.size, cost_of(graph, node))};
}

}  // namespace webkiln
