#pragma once

#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Maps that compute what a MatMul, Conv, Softmax, Gemm, Depthwise or Attention node does. They define its meaning,
/// and run it wherever there is no template. Any other node is returned as it is.
std::vector<Node> decompose(Graph& graph, const Node& node);

/// The (batch, row, column), within these `extents`, of the element at `offset` of a template's output. Batches lie
/// either one after another or, as heads and groups do, side by side within the rows.
Index template_position(const Dim& offset, const Dim& row_stride, const Shape& extents);

/// The `offset` of the Matrices that `template_position` reads. The verifier allows a template's output no other.
Dim output_offset(const Dim& row_stride, const Shape& extents);

/// The flat offset of the element at a template's own axes, which run over `extents`.
inline Dim offset_in(const Matrices& matrices, const Shape& extents) {
  const Index at = axes_of(extents);
  return matrices.offset + at[kRowAxis] * matrices.row_stride + at[kColumnAxis];
}

/// What a Gemm multiplies by its weights, with k on the column axis. `input` is the node's first input.
Expr left_operand(const Graph& graph, const Gemm& gemm, Value input);

}  // namespace webkiln
