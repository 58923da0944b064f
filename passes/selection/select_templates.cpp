#include "passes/selection/select_templates.h"

#include <algorithm>

#include "passes/analysis.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/op_traits.h"

namespace webkiln {
namespace {

/// A read of one stored Float32 value, times a number that is the same everywhere.
struct ScaledLoad {
  Expr load;
  Expr scale;
};

/// Collects each one once.
void collect_conjuncts(const Expr& condition, std::vector<Expr>& conjuncts) {
  if (condition.op() == Op::And) {
    for (const Expr& operand : condition->operands) collect_conjuncts(operand, conjuncts);
  } else if (condition.op() != Op::Constant && std::ranges::none_of(conjuncts, std::bind_front(same, condition))) {
    conjuncts.push_back(condition);
  }
}

class Selector {
 public:
  explicit Selector(Graph& graph) : graph_(graph), bodies_(map_bodies(graph)) {}

  void select_in(Region& region) {
    std::vector<Node> nodes;
    for (Node& node : region.nodes) {
      if (!node.outputs.empty() && element_count(graph_[node.outputs[0]].shape) == 0) {
        // Nothing is computed, and extents of zero would only upset the index arithmetic.
        if (node.as<MatMul>() != nullptr || node.as<Conv>() != nullptr)
          node = {Map{cast(DType::Float32, 0)}, {}, node.outputs, node.origins};
      } else if (node.as<MatMul>() != nullptr) {
        select_matmul(node, nodes);
      } else if (const auto* conv = node.as<Conv>()) {
        select_conv(node, Conv(*conv), nodes);
      }
      nodes.push_back(std::move(node));
    }
    region.nodes = std::move(nodes);
  }

 private:
  [[nodiscard]] Expr through_view(const Expr& load) const {
    const auto body = bodies_.find(load->source);
    return body != bodies_.end() && is_view(body->second) ? at_indices(body->second, load->operands) : load;
  }

  [[nodiscard]] std::optional<ScaledLoad> as_scaled_load(const Expr& expr) const {
    if (expr.op() == Op::Load) {
      if (graph_[expr->source].dtype != DType::Float32) return std::nullopt;
      return ScaledLoad{expr, 1.0};
    }
    if ((expr.op() != Op::Mul && expr.op() != Op::Div) || !is_view(expr)) return std::nullopt;
    auto inner = as_scaled_load(expr.operand(0));
    if (inner) inner->scale = binary(expr.op(), inner->scale, expr.operand(1));
    return inner;
  }

  /// What `load` reads, in terms of constants alone, if that is all it depends on.
  [[nodiscard]] std::optional<Expr> through_constants(const Expr& load, int depth = 0) const {
    constexpr int kDeepest = 16;
    if (load.op() != Op::Load || graph_[load->source].constant) return load;
    const auto body = bodies_.find(load->source);
    if (depth > kDeepest || body == bodies_.end() || contains(body->second, Op::Reduce)) return std::nullopt;
    bool constant = true;
    const Expr inlined = rewrite(at_indices(body->second, load->operands), [&](const Expr& expr) {
      const auto inner = constant ? through_constants(expr, depth + 1) : std::nullopt;
      constant = inner.has_value();
      return inner;
    });
    // What cannot be packed is repeated all through a template's inner loop, so it must be no more than decoding.
    const bool decodes = constant && node_count(inlined) <= kMostExprNodes && !has_symbol(inlined) &&
                         !any_of(inlined, [](const Expr& x) { return traits_of(x.op()).is_costly; });
    return decodes ? std::optional(inlined) : std::nullopt;
  }

  /// Sets the Gemm's weights to what `load` reads, moving a uniform scale to the epilogue.
  void set_weights(Gemm& gemm, const Expr& load) const {
    gemm.weights = load;
    if (const auto constant = through_constants(load); constant && loads_of(*constant).size() < kMostKernelInputs - 2) {
      gemm.weights = *constant;
    } else if (const auto scaled = load.op() == Op::Load ? as_scaled_load(through_view(load)) : std::nullopt) {
      gemm.weights = scaled->load;
      gemm.epilogue = gemm.epilogue * scaled->scale;
    }
  }

  /// A Float32 value that holds `value`'s elements, which a constant of a narrower type does not.
  Value widened(Value value, const Node& reader, std::vector<Node>& nodes) {
    if (graph_[value].dtype == DType::Float32) return value;
    return add_map(graph_[value].shape, graph_.load(value, axes_of(graph_[value].shape)), reader, nodes);
  }

  Value add_map(const Shape& shape, const Expr& body, const Node& reader, std::vector<Node>& nodes) {
    const Value value = graph_.new_value(DType::Float32, shape);
    nodes.push_back({Map{body}, {}, {value}, reader.origins});
    return value;
  }

  /// Points the Gemm at the value behind `load`, if that lies there as matrices of `extents`.
  bool absorb_input(Node& node, Gemm& gemm, const Expr& load, const Shape& extents) const {
    const auto scaled = as_scaled_load(load);
    const auto matrices = scaled ? as_matrices(graph_.offset_of(scaled->load), extents) : std::nullopt;
    // Codes are whole numbers only with the scale that made them so.
    if (!scaled || !matrices || (gemm.input_is_quantized && constant_value(scaled->scale) != 1)) return false;
    node.inputs = {scaled->load->source};
    gemm.input = *matrices;
    gemm.epilogue = gemm.epilogue * scaled->scale;
    return true;
  }

  /// Many rows times a tiny matrix, as in mixing colours or attention's heads, would fill no tile. As a formula the
  /// product merges with the transposes around it.
  [[nodiscard]] std::optional<Expr> as_mix(const Node& node, Value left, Value right) const {
    constexpr double kMostWeights = 16;
    constexpr double kFewestResults = 1 << 14;
    const Shape& shape = graph_[node.outputs[0]].shape;
    const Dim& depth = graph_[left].shape.back();
    if (!depth.is_constant() || bounds(depth * shape.back()).high > kMostWeights ||
        estimate(element_count(shape)) < kFewestResults || node.as<MatMul>()->input_is_quantized) {
      return std::nullopt;
    }
    const auto term = [&](std::int64_t k) {
      Index in_left = axes_of(shape);
      Index in_right = in_left;
      in_left.back() = in_right[shape.size() - 2] = k;
      return through_view(graph_.load(left, in_left)) * through_view(graph_.load(right, in_right));
    };
    Expr sum = term(0);
    for (std::int64_t k = 1; k < depth.constant(); ++k) sum = sum + term(k);
    return sum;
  }

  void select_matmul(Node& node, std::vector<Node>& nodes) {
    const Value left = widened(node.inputs[0], node, nodes);
    const Value right = node.inputs[1];
    const Shape& shape = graph_[left].shape;
    const Dim depth = shape.back();
    const Dim columns = graph_[right].shape.back();
    if (depth == 0) {
      node = {Map{cast(DType::Float32, 0)}, {}, node.outputs, node.origins};
      return;
    }
    if (const auto mixed = as_mix(node, left, right)) {
      node = {Map{*mixed}, {}, node.outputs, node.origins};
      return;
    }
    const Shape leading(shape.begin(), shape.end() - 2);
    Gemm gemm{.batches = element_count(leading),
              .rows = shape[shape.size() - 2],
              .columns = columns,
              .depth = depth,
              .weights = 0.0,
              .epilogue = accumulator(),
              .input_is_quantized = node.as<MatMul>()->input_is_quantized,
              .may_round_input = node.as<MatMul>()->may_round_input};
    const Index at = axes_of({gemm.batches, depth, columns});
    Index position = unflatten(at[0], leading);
    position.insert(position.end(), {at[1], at[2]});
    set_weights(gemm, graph_.load(right, position));

    if (!free_axes(gemm.weights).contains(kBatchAxis)) {
      // With one set of weights for all, batches are just more rows.
      gemm.rows = gemm.rows * gemm.batches;
      gemm.batches = 1;
    }
    const Shape extents = {gemm.batches, gemm.rows, depth};
    const Expr load = graph_.load_flat(left, flatten(axes_of(extents), extents));
    if (load.op() != Op::Load || !absorb_input(node, gemm, through_view(load), extents)) {
      node.inputs = {left};
      gemm.input = {.offset = Dim::axis(kBatchAxis, gemm.batches) * gemm.rows * depth, .row_stride = depth};
    }
    gemm.output = {.offset = Dim::axis(kBatchAxis, gemm.batches) * gemm.rows * columns, .row_stride = columns};
    node.operation = gemm;
  }

  /// Moves explicit zero padding of `image` into the window, and returns what was padded.
  Value without_padding(Value image, Window& window, const Node& reader, std::vector<Node>& nodes) {
    const Shape& shape = graph_[image].shape;
    const Index at = axes_of(shape);
    Expr read = graph_.load(image, at);
    if (read.op() == Op::Load) read = through_view(read);
    const auto body = bodies_.find(read->source);
    if (body == bodies_.end() || body->second.op() != Op::Branch) return image;
    const Expr padded = at_indices(body->second, read->operands);
    if (padded.op() != Op::Branch || padded.operand(1).op() != Op::Load || constant_value(padded.operand(2)) != 0) {
      return image;
    }
    const Expr& load = padded.operand(1);
    const Shape& inner = graph_[load->source].shape;
    if (inner.size() != 4 || !is_view(load)) return image;
    // The source may hold the axes in any order.
    Shape unpadded = shape;
    Index shift(4, 0);
    Expr inside = less(0, 1);
    for (std::size_t axis = 0; axis < 4; ++axis) {
      const Dim& index = load.operand(axis)->dim;
      for (int spatial = 1; spatial <= 2; ++spatial) {
        if (!has_axis(index, spatial)) continue;
        shift[spatial] = at[spatial] - index;
        unpadded[spatial] = inner[axis];
        if (has_axis(shift[spatial]) || !provably_at_most(inner[axis] + shift[spatial], shape[spatial]) ||
            bounds(shift[spatial]).low < 0)
          return image;
        inside = inside & within(index, inner[axis]);
      }
    }
    std::vector<Expr> expected;
    std::vector<Expr> actual;
    collect_conjuncts(inside, expected);
    collect_conjuncts(padded.operand(0), actual);
    if (!std::ranges::is_permutation(expected, actual, same)) return image;
    Index source = axes_of(unpadded);
    for (int spatial = 1; spatial <= 2; ++spatial) {
      source[spatial] = source[spatial] + shift[spatial];
      window.pad_before[spatial - 1] = window.pad_before[spatial - 1] + shift[spatial];
    }
    const Expr view = at_indices(load, as_exprs(source));
    const Value value = add_map(unpadded, view, reader, nodes);
    bodies_.emplace(value, view);
    return value;
  }

  void select_conv(Node& node, Conv conv, std::vector<Node>& nodes) {
    const Value image = widened(without_padding(node.inputs[0], conv.window, node, nodes), node, nodes);
    const Value filter = node.inputs[1];
    const Shape& in = graph_[image].shape;
    const Shape& out = graph_[node.outputs[0]].shape;
    const Shape& taps = graph_[filter].shape;
    const Patches patches{
        .window = conv.window, .input_size = {in[1], in[2]}, .output_size = {out[1], out[2]}, .channels = taps[3]};
    if (conv.groups > 1 && taps[3] == 1 && out[3] == conv.groups) {
      select_depthwise(node, image, patches, nodes);
      return;
    }
    Gemm gemm{.batches = conv.groups,
              .rows = out[0] * out[1] * out[2],
              .columns = floor_div(out[3], conv.groups),
              .depth = taps[1] * taps[2] * taps[3],
              .weights = 0.0,
              .epilogue = accumulator(),
              .input_is_quantized = conv.product.input_is_quantized,
              .may_round_input = conv.product.may_round_input};
    const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});
    const Index tap = unflatten(at[1], {taps[1], taps[2], taps[3]});
    set_weights(gemm, graph_.load(filter, Index{at[0] * gemm.columns + at[2], tap[0], tap[1], tap[2]}));
    gemm.output = {.offset = at[0] * gemm.columns, .row_stride = out[3]};
    if (conv.window != Window{} || patches.input_size != patches.output_size) gemm.patches = patches;

    const Shape extents = {gemm.batches, in[0] * in[1] * in[2], taps[3]};
    const Matrices dense{.offset = at[0] * taps[3], .row_stride = in[3]};
    const Expr load = graph_.load_flat(image, offset_in(dense, extents));
    if (load.op() != Op::Load || !absorb_input(node, gemm, through_view(load), extents)) {
      node.inputs = {image};
      gemm.input = dense;
    }
    node.operation = gemm;
  }

  void select_depthwise(Node& node, Value image, Patches patches, std::vector<Node>& nodes) {
    const Shape& in = graph_[image].shape;
    patches.channels = in[3];
    const Shape shape = {patches.window.size[0], patches.window.size[1], in[3]};
    const Index at = axes_of(shape);
    const Expr tap = graph_.load(node.inputs[1], Index{at[2], at[0], at[1], 0});
    const Value filter = add_map(shape, through_constants(tap).value_or(tap), node, nodes);
    const Value bias = add_map({in[3]}, cast(DType::Float32, 0), node, nodes);
    const Expr load = graph_.load(image, axes_of(in));
    const Expr pixel = load.op() == Op::Load ? through_view(load) : load;
    const bool direct = pixel.op() == Op::Load && graph_[pixel->source].dtype == DType::Float32 &&
                        reads_in_place(graph_, pixel, in, pixel->source);
    node.operation = Depthwise{.patches = patches, .images = in[0], .epilogue = accumulator()};
    node.inputs = {direct ? pixel->source : image, filter, bias};
  }

  Graph& graph_;
  std::map<Value, Expr> bodies_;
};

}  // namespace

void select_templates(Graph& graph) {
  Selector selector(graph);
  for_each_region(graph.body, [&](Region& region) { selector.select_in(region); });
}

}  // namespace webkiln
