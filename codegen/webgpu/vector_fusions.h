#pragma once

#include <map>
#include <optional>

#include "codegen/target.h"
#include "codegen/webgpu/gemm_tiles.h"

// A decoder's step is so short that each dispatch counts. So a product of few rows also does its neighbours' work. A
// small tiled one may take in the Map before it, as fused_left.h says.

namespace webkiln {

/// The nodes that one Gemm's kernel computes too.
struct VectorFusion {
  /// The Map, such as a norm, that makes its left operand.
  std::optional<Node> left;
  /// A Gemm of the same operand, whose result only the epilogue reads, as in a gated feed-forward layer.
  std::optional<Node> gate;

  [[nodiscard]] std::vector<const Node*> nodes_with(const Node& gemm) const;
};

struct VectorFusions {
  /// By the Gemm's output.
  std::map<Value, VectorFusion> of_products;
  /// By the outputs of the nodes that they take in: 1 in the runs where those need no launch of their own.
  std::map<Value, Dim> taken_in;
};

VectorFusions find_vector_fusions(const Target& target, const Graph& graph, const TileMenu& menu, Precision precision);

/// A Gemm's left operand in shader form, with k on the column axis. It computes `left`, if there is one.
Expr fused_left_operand(const Graph& graph, const Node& gemm, const std::optional<Node>& left);

}  // namespace webkiln
