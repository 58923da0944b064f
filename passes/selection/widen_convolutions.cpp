#include "passes/selection/widen_convolutions.h"

#include <cmath>

#include "templates/cpu/sizes.h"

namespace webkiln {
namespace {

/// Which of a window's two axes have their taps turned into channels.
using Spread = std::array<bool, 2>;

class Widener {
 public:
  Widener(Graph& graph, const Node& node, std::vector<Node>& nodes)
      : graph_(graph),
        node_(node),
        nodes_(nodes),
        conv_(*node.as<Conv>()),
        in_(graph[node.inputs[0]].shape),
        taps_(graph[node.inputs[1]].shape),
        out_(graph[node.outputs[0]].shape) {}

  /// Appends what stands for the node, unless it is better as it is.
  bool widen() {
    if (!static_shape(taps_) || element_count(taps_) == 0 || element_count(in_) == 0 || element_count(out_) == 0)
      return false;
    return conv_.groups > 1 ? make_depthwise() : spread_taps();
  }

 private:
  Value add_map(const Shape& shape, const Expr& body) {
    const Value value = graph_.new_value(DType::Float32, shape);
    nodes_.push_back({Map{body}, {}, {value}, node_.origins});
    return value;
  }

  /// Each output channel gets its own copy of its group's inputs, as extra rows under a taller window.
  bool make_depthwise() {
    constexpr std::int64_t kMostInputs = 4;
    const std::int64_t inputs = taps_[3].constant();
    const std::int64_t outputs = taps_[0].constant() / conv_.groups;
    Window window = conv_.window;
    if (inputs * outputs == 1 || inputs > kMostInputs || outputs >= kPanelWidth ||
        (inputs > 1 && (window.dilation[0] > 1 || window.size[0] * inputs > cpu::kTallestWindow))) {
      return false;
    }
    const Shape image_shape = {in_[0], in_[1] * inputs, in_[2], taps_[0]};
    const Index at = axes_of(image_shape);
    const Dim channel = floor_div(at[3], outputs) * inputs + mod(at[1], inputs);
    const Value image =
        add_map(image_shape, graph_.load(node_.inputs[0], Index{at[0], floor_div(at[1], inputs), at[2], channel}));
    const Shape filter_shape = {taps_[0], taps_[1] * inputs, taps_[2], 1};
    const Index tap = axes_of(filter_shape);
    const Value filter =
        add_map(filter_shape,
                graph_.load(node_.inputs[1], Index{tap[0], floor_div(tap[1], inputs), tap[2], mod(tap[1], inputs)}));
    window.size[0] *= inputs;
    window.stride[0] *= inputs;
    window.pad_before[0] = window.pad_before[0] * inputs;
    nodes_.push_back({Conv{window, taps_[0].constant()}, {image, filter}, node_.outputs, node_.origins});
    return true;
  }

  [[nodiscard]] std::int64_t spread_count(const Spread& spread, int axis) const {
    return spread[axis] ? conv_.window.size[axis] : 1;
  }

  [[nodiscard]] Shape shares_shape(const Spread& spread) const {
    return {in_[0], (spread[0] ? in_ : out_)[1], (spread[1] ? in_ : out_)[2],
            taps_[0] * spread_count(spread, 0) * spread_count(spread, 1)};
  }

  /// In multiply-adds.
  [[nodiscard]] double time_with(const Spread& spread) const {
    constexpr double kPerGathered = 3;
    constexpr double kPerShare = 16;
    const Shape shares = shares_shape(spread);
    const double columns = std::ceil(estimate(shares[3]) / kPanelWidth) * kPanelWidth;
    const double depth = estimate(element_count(taps_)) / estimate(shares[3]);
    const double for_each_pixel =
        depth * (columns + (spread[0] ? 0 : kPerGathered)) + (spread[1] ? kPerShare * columns : 0);
    return estimate(shares[1] * shares[2]) * for_each_pixel;
  }

  bool spread_taps() {
    if (taps_[0].constant() >= kPanelWidth || element_count({taps_[1], taps_[2]}) == 1) return false;
    const Spread spread = time_with({true, true}) < time_with({false, true}) ? Spread{true, true} : Spread{false, true};
    // It must win clearly, since it costs memory and a step.
    if (time_with(spread) > 0.75 * time_with({false, false})) return false;

    const Shape shape = shares_shape(spread);
    const Shape channels = {spread_count(spread, 0), spread_count(spread, 1), taps_[0]};
    Window window = conv_.window;
    for (int axis = 0; axis < 2; ++axis) {
      if (!spread[axis]) continue;
      window.size[axis] = window.stride[axis] = window.dilation[axis] = 1;
      window.pad_before[axis] = 0;
    }
    const Shape filter_shape = {shape[3], window.size[0], window.size[1], taps_[3]};
    const Index tap = axes_of(filter_shape);
    const Index share = unflatten(tap[0], channels);
    const Value filter = add_map(
        filter_shape, graph_.load(node_.inputs[1], Index{share[2], share[0] + tap[1], share[1] + tap[2], tap[3]}));
    const Value shares = graph_.new_value(DType::Float32, shape);
    nodes_.push_back(
        {Conv{.window = window, .product = conv_.product}, {node_.inputs[0], filter}, {shares}, node_.origins});
    nodes_.push_back({Map{sum_of(shares, spread, channels)}, {}, node_.outputs, node_.origins});
    return true;
  }

  Expr sum_of(Value shares, const Spread& spread, const Shape& channels) {
    const Index at = axes_of(out_);
    const Index tap = {graph_.new_axis(channels[0]), graph_.new_axis(channels[1])};
    Index source = {at[0], at[1], at[2], flatten({tap[0], tap[1], at[3]}, channels)};
    Expr inside = less(0, 1);
    for (int axis = 0; axis < 2; ++axis) {
      if (!spread[axis]) continue;
      const Window& window = conv_.window;
      source[axis + 1] =
          at[axis + 1] * window.stride[axis] + tap[axis] * window.dilation[axis] - window.pad_before[axis];
      inside = inside & within(source[axis + 1], in_[axis + 1]);
    }
    Expr sum = branch(inside, graph_.load(shares, source), 0.0);
    for (int axis = 1; axis >= 0; --axis) {
      if (channels[axis] != 1) sum = reduce(Op::Add, tap[axis], sum, channels[axis]);
    }
    return sum;
  }

  Graph& graph_;
  const Node& node_;
  std::vector<Node>& nodes_;
  const Conv& conv_;
  const Shape& in_;
  const Shape& taps_;
  const Shape& out_;
};

}  // namespace

void widen_convolutions(Graph& graph) {
  for_each_region(graph.body, [&](Region& region) {
    std::vector<Node> nodes;
    for (Node& node : region.nodes) {
      if (node.as<Conv>() == nullptr || !Widener(graph, node, nodes).widen()) nodes.push_back(std::move(node));
    }
    region.nodes = std::move(nodes);
  });
}

}  // namespace webkiln
