#pragma once

#include "codegen/artifacts.h"
#include "codegen/webgpu/gemm_tiles.h"
#include "codegen/webgpu/shader.h"

// In a small network each dispatch counts. So a tiled product computes the Map that makes its left operand, such as a
// norm or a gate, as it reads.

namespace webkiln {

/// Whether that is faster than a dispatch, though every column of tiles computes the Map again.
bool is_worth_fusing_left(const Graph& graph, const Node& gemm, const Node& map, const TileMenu& menu,
                          Precision precision);

/// Declares `locate` and `left`, and returns the statements that must come before `left` is called.
std::string declare_fused_left(Shader& shader, const Node& gemm, const Node& map, const Tile& tile);

}  // namespace webkiln
