#pragma once

#include "codegen/webgpu/vector_fusions.h"

namespace webkiln {

/// The shader of a Gemm with so few rows that there is nothing to reuse, and all that counts is the weights' way from
/// memory. Each row has workgroups of its own.
Launch vector_launch(const Graph& graph, const Node& node, const Outlets& outlets, const VectorFusion& fusion);

}  // namespace webkiln
