#include <algorithm>

#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/rescaling.h"
#include "templates/cpu/scratch.h"

namespace webkiln {
namespace {

/// A row of taps and a tile of sums must fit in registers together.
constexpr std::int64_t kRegisters = 13;
constexpr std::int64_t kWidestWindow = 16;

/// The tile that covers a row with the fewest loads and multiply-adds.
std::int64_t tile_width(const Dim& row, std::int64_t taps) {
  const std::int64_t widest = std::clamp<std::int64_t>(kRegisters - taps, 4, 8);
  if (!row.is_constant()) return widest;
  const auto cost = [&](std::int64_t tile) { return ceil_div(row, tile).constant() * (tile * (taps + 1) + 2 * taps); };
  std::int64_t best = widest;
  for (std::int64_t tile = widest; tile > 0; --tile) {
    if (cost(tile) < cost(best)) best = tile;
  }
  return best;
}

/// One whose scales are a table of floats, one for each channel.
std::optional<Rescaling> rescaling_by_channel(const Graph& graph, const Expr& epilogue, const Dim& channels) {
  std::optional<Rescaling> rescaling = as_rescaling(graph, epilogue);
  const bool is_table = rescaling && rescaling->scale.op() == Op::Load &&
                        graph[rescaling->scale->source].dtype == DType::Float32 &&
                        same(graph.offset_of(rescaling->scale), Dim::axis(kColumnAxis, channels));
  return is_table ? rescaling : std::nullopt;
}

}  // namespace

bool suits_cpp_depthwise(const Depthwise& depthwise) {
  const Dim& channels = depthwise.patches.channels;
  const Window& window = depthwise.patches.window;
  return channels.is_constant() && channels.constant() >= cpu::kLanes && window.size[0] <= cpu::kTallestWindow &&
         window.size[1] <= kWidestWindow && window.dilation[1] * window.size[1] <= 256 && window.stride[1] <= 16;
}

Launch cpp_depthwise(const code::Features& features, const Graph& graph, const Node& node, const Outlets& outlets) {
  const auto& [patches, images, body] = *node.as<Depthwise>();
  const Window& window = patches.window;
  CppKernel kernel(features, graph, node.outputs[0], outlets);
  const Dim rows = images * patches.output_size[0];
  const Shape extents = {1, rows * patches.output_size[1], patches.channels};
  const std::optional<Rescaling> rescaling = rescaling_by_channel(graph, body, patches.channels);
  const auto [clamp, epilogue] =
      kernel.epilogue(rescaling ? rescaling->rest : body, extents, flatten(axes_of(extents), extents));
  const std::int64_t tile = tile_width(patches.output_size[1], window.size[1]);
  const code::Formula layer = code::record(
      "Depthwise",
      {{"input", kernel.operand(node.inputs[0])},
       {"filter", kernel.operand(node.inputs[1])},
       {"bias", kernel.operand(node.inputs[2])},
       {"scales", rescaling ? kernel.operand(rescaling->scale->source) : code::null(code::read_only(DType::Float32))},
       {"output", kernel.output()},
       {"image", kernel.patches("image", patches)},
       {"clamp", clamp},
       {"epilogue", epilogue}});
  code::Formula slide = {{.kind = code::Type::Kind::Function}, code::Instance{"slide_window"}};
  for (const std::int64_t number : {patches.channels.constant(), window.size[0], window.size[1], window.stride[1],
                                    window.dilation[1], tile, std::int64_t{rescaling.has_value()}})
    slide.operands.push_back(code::literal(number));
  kernel.call("run_depthwise", {layer, slide, code::literal(tile)});

  const cpu::scratch_layout::Depthwise<Dim> scratch(patches.output_size[1], patches.channels, tile,
                                                    {.height = window.size[0],
                                                     .width = window.size[1],
                                                     .stride_x = window.stride[1],
                                                     .dilation_y = window.dilation[0],
                                                     .dilation_x = window.dilation[1]});
  return kernel.finish(KernelKind::Depthwise, rows * min(patches.output_size[1], 1), scratch.size,
                       cost_of(graph, node));
}

}  // namespace webkiln
