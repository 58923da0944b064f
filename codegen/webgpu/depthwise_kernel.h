#pragma once

#include <optional>

#include "codegen/webgpu/shader.h"

namespace webkiln {

/// The shader of a Depthwise whose channels are whole quads and whose window is at most 16 x 16.
std::optional<Launch> depthwise_launch(Graph& graph, const Node& node);

/// Declares `locate` and `left` for a product whose left operand is this Depthwise's output, computed as it is read.
void declare_depthwise_as_left(Shader& shader, const Node& node);

}  // namespace webkiln
