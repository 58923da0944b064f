#pragma once

#include "codegen/webgpu/shader.h"

namespace webkiln {

/// True if its channels are whole quads and its window is at most 16 x 16.
bool has_depthwise_kernel(const Depthwise& depthwise);

Launch depthwise_launch(Graph& graph, const Node& node, const Outlets& outlets);

/// Declares `locate` and `left` for a product whose left operand is this Depthwise's output, computed as it is read.
void declare_depthwise_as_left(Shader& shader, const Node& node);

}  // namespace webkiln
