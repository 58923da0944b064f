#include "transpiler/ir/decompose.h"

#include "transpiler/ir/attention.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Collects the Maps that stand for one node.
class Decomposition {
 public:
  Decomposition(Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Value add(const Shape& shape, const Expr& body) {
    const Value value = graph_.new_value(body.type(), shape);
    nodes_.push_back({Map{body}, {}, {value}, node_.origins});
    return value;
  }

  std::vector<Node> finish(const Expr& body) {
    nodes_.push_back({Map{body}, {}, node_.outputs, node_.origins});
    return std::move(nodes_);
  }

  Expr fold(Op combine, const Dim& extent, const std::function<Expr(const Dim&)>& element) {
    const Dim axis = graph_.new_axis(extent);
    return reduce(combine, axis, element(axis), extent);
  }

  /// Softmax along the last axis of `source`, at the index that runs over its shape.
  Expr softmax(Value source) {
    const Shape& shape = graph_[source].shape;
    const auto at = [&](const Dim& position) {
      Index index = axes_of(shape);
      index.back() = position;
      return graph_.load(source, index);
    };
    const Expr largest = fold(Op::Max, shape.back(), at);
    const auto weight = [&](const Dim& position) { return exp(at(position) - largest); };
    return weight(axes_of(shape).back()) * (1 / fold(Op::Add, shape.back(), weight));
  }

 private:
  Graph& graph_;
  const Node& node_;
  std::vector<Node> nodes_;
};

Dim at_batch(const Dim& offset, const Dim& batch) { return at_indices(offset, {batch})->dim; }

Expr load_matrix(const Graph& graph, Value source, const Matrices& matrices, const Index& at) {
  return graph.load_flat(source, at_batch(matrices.offset, at[0]) + at[1] * matrices.row_stride + at[2]);
}

Index stored_position(const Shape& stored, const Matrices& output, const Shape& extents) {
  return template_position(flatten(axes_of(stored), stored), output.row_stride, extents);
}

/// Reads the pixel under window position `tap` of an output pixel, or zero in the padding.
Expr window_pixel(const Window& window, const Shape& input_size, const Index& pixel, const Index& tap,
                  const std::function<Expr(const Dim& y, const Dim& x)>& read) {
  const auto along = [&](int axis) {
    return pixel[axis] * window.stride[axis] + tap[axis] * window.dilation[axis] - window.pad_before[axis];
  };
  return branch(within(along(0), input_size[0]) & within(along(1), input_size[1]), read(along(0), along(1)), 0.0);
}

Expr sum_over_window(Decomposition& maps, const Window& window, const std::function<Expr(const Index&)>& element) {
  return maps.fold(Op::Add, window.size[0], [&](const Dim& y) {
    return maps.fold(Op::Add, window.size[1], [&](const Dim& x) { return element({y, x}); });
  });
}

Expr finish_with(const Expr& epilogue, const Index& position, const Expr& sum) {
  return replace(at_indices(epilogue, as_exprs(position)), accumulator(), sum);
}

Expr matmul_body(const Graph& graph, Decomposition& maps, const Node& node) {
  const Index index = axes_of(graph[node.outputs[0]].shape);
  return maps.fold(Op::Add, graph[node.inputs[0]].shape.back(), [&](const Dim& k) {
    Index left = index;
    Index right = index;
    left[index.size() - 1] = right[index.size() - 2] = k;
    return graph.load(node.inputs[0], left) * graph.load(node.inputs[1], right);
  });
}

Expr conv_body(const Graph& graph, Decomposition& maps, const Node& node, const Conv& conv) {
  const Index at = axes_of(graph[node.outputs[0]].shape);
  const Shape& image = graph[node.inputs[0]].shape;
  const Shape& filter = graph[node.inputs[1]].shape;
  const Dim first_channel = floor_div(at[3], floor_div(filter[0], conv.groups)) * filter[3];
  return sum_over_window(maps, conv.window, [&](const Index& tap) {
    return window_pixel(conv.window, {image[1], image[2]}, {at[1], at[2]}, tap, [&](const Dim& y, const Dim& x) {
      return maps.fold(Op::Add, filter[3], [&](const Dim& channel) {
        return graph.load(node.inputs[0], Index{at[0], y, x, first_channel + channel}) *
               graph.load(node.inputs[1], Index{at[3], tap[0], tap[1], channel});
      });
    });
  });
}

Expr gemm_body(const Graph& graph, Decomposition& maps, const Node& node, const Gemm& gemm) {
  const Index at = stored_position(graph[node.outputs[0]].shape, gemm.output, {gemm.batches, gemm.rows, gemm.columns});
  const Expr left = left_operand(graph, gemm, node.inputs[0]);
  Expr sum = maps.fold(Op::Add, gemm.depth, [&](const Dim& k) {
    return at_indices(left, {at[0], at[1], k}) * at_indices(gemm.weights, {at[0], k, at[2]});
  });
  if (node.inputs.size() > 1) sum = sum + graph.load(node.inputs[1], Index{at[0], at[2]});
  return finish_with(gemm.epilogue, at, sum);
}

Expr depthwise_body(const Graph& graph, Decomposition& maps, const Node& node, const Depthwise& depthwise) {
  const auto& [window, input_size, output_size, channels] = depthwise.patches;
  const Shape& stored = graph[node.outputs[0]].shape;
  const Shape pixels = {depthwise.images, output_size[0], output_size[1]};
  const Index at = unflatten(flatten(axes_of(stored), stored), {pixels[0], pixels[1], pixels[2], channels});
  const Shape image = {depthwise.images, input_size[0], input_size[1], channels};
  const Expr sum = sum_over_window(maps, window, [&](const Index& tap) {
    return window_pixel(window, {image[1], image[2]}, {at[1], at[2]}, tap, [&](const Dim& y, const Dim& x) {
      return graph.load_flat(node.inputs[0], flatten({at[0], y, x, at[3]}, image)) *
             graph.load(node.inputs[1], Index{tap[0], tap[1], at[3]});
    });
  });
  return finish_with(depthwise.epilogue, {0, flatten({at[0], at[1], at[2]}, pixels), at[3]},
                     sum + graph.load(node.inputs[2], Index{at[3]}));
}

Expr attention_body(const Graph& graph, Decomposition& maps, const Node& node, const Attention& attention) {
  const Shape shape = {attention.batches, attention.queries, attention.keys};
  const Index pair = axes_of(shape);
  const Expr product = maps.fold(Op::Add, attention.depth, [&](const Dim& k) {
    return load_matrix(graph, node.inputs[0], attention.query, {pair[0], pair[1], k}) *
           load_matrix(graph, node.inputs[1], attention.key, {pair[0], pair[2], k});
  });
  const Expr weight = maps.softmax(maps.add(shape, finish_with(score_of_any_key(attention), pair, product)));
  const Value weights = maps.add(shape, attention.zero_masked_rows ? select(is_nan(weight), 0.0, weight) : weight);
  const Index at = stored_position(graph[node.outputs[0]].shape, attention.output,
                                   {attention.batches, attention.queries, attention.value_depth});
  return maps.fold(Op::Add, attention.keys, [&](const Dim& key) {
    return graph.load(weights, Index{at[0], at[1], key}) *
           load_matrix(graph, node.inputs[2], attention.value, {at[0], key, at[2]});
  });
}

}  // namespace

Index template_position(const Dim& offset, const Dim& row_stride, const Shape& extents) {
  if (row_stride == extents[2]) return unflatten(offset, extents);
  const Dim abreast = floor_div(row_stride, extents[2]);
  const Index split = unflatten(offset, {floor_div(extents[0], abreast), extents[1], abreast, extents[2]});
  return {split[0] * abreast + split[2], split[1], split[3]};
}

Dim output_offset(const Dim& row_stride, const Shape& extents) {
  const Dim batch = Dim::axis(kBatchAxis, extents[0]);
  const Dim abreast = row_stride == extents[2] ? 1 : floor_div(row_stride, extents[2]);
  return floor_div(batch, abreast) * extents[1] * row_stride + mod(batch, abreast) * extents[2];
}

Expr left_operand(const Graph& graph, const Gemm& gemm, Value input) {
  const Index at = axes_of({gemm.batches, gemm.rows, gemm.depth});
  if (!gemm.patches) return load_matrix(graph, input, gemm.input, at);
  const auto& [window, input_size, output_size, channels] = *gemm.patches;
  const Dim images = floor_div(gemm.rows, output_size[0] * output_size[1]);
  const Index pixel = unflatten(at[1], {images, output_size[0], output_size[1]});
  const Index tap = unflatten(at[2], {window.size[0], window.size[1], channels});
  const Shape size = {input_size[0], input_size[1]};
  return window_pixel(window, size, {pixel[1], pixel[2]}, tap, [&](const Dim& y, const Dim& x) {
    return load_matrix(graph, input, gemm.input, {at[0], (pixel[0] * size[0] + y) * size[1] + x, tap[2]});
  });
}

std::vector<Node> decompose(Graph& graph, const Node& node) {
  Decomposition maps(graph, node);
  if (node.as<MatMul>() != nullptr) return maps.finish(matmul_body(graph, maps, node));
  if (node.as<Softmax>() != nullptr) return maps.finish(maps.softmax(node.inputs[0]));
  if (const auto* conv = node.as<Conv>()) return maps.finish(conv_body(graph, maps, node, *conv));
  if (const auto* gemm = node.as<Gemm>()) return maps.finish(gemm_body(graph, maps, node, *gemm));
  if (const auto* depthwise = node.as<Depthwise>()) return maps.finish(depthwise_body(graph, maps, node, *depthwise));
  if (const auto* attention = node.as<Attention>()) return maps.finish(attention_body(graph, maps, node, *attention));
  return {node};
}

}  // namespace webkiln
