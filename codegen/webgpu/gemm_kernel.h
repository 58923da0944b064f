#pragma once

#include "codegen/artifacts.h"
#include "codegen/kernel.h"
#include "codegen/webgpu/separable.h"

namespace webkiln {

/// The tiled shaders of a Gemm. Those whose tile does not suit the sizes of a run have no work in it.
/// `left` is a Map that they compute as their left operand, or null.
std::vector<Launch> gemm_launches(Graph& graph, const Node& node, const Outlets& outlets, const TileMenu& menu,
                                  Precision precision, const Node* left);

/// The one shader of a Gemm and the Depthwise before it.
Launch separable_launch(Graph& graph, const Node& node, const Outlets& outlets, const Separable& separable,
                        Precision precision);

}  // namespace webkiln
