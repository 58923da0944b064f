#pragma once

#include <map>

#include "codegen/webgpu/gemm_tiles.h"

namespace webkiln {

/// A Depthwise that the product after it computes as it reads its left operand, which saves a dispatch.
struct Separable {
  Node depthwise;
  Tile tile;
  /// Of the two together.
  std::size_t input_bindings = 0;
};

/// Those that gain by it, each by the value that then never reaches memory.
std::map<Value, Separable> find_separables(const Graph& graph, const TileMenu& menu);

}  // namespace webkiln
