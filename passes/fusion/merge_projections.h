#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Computes an Attention's queries, keys and values in one Gemm where three Gemms of one input made them.
void merge_projections(Graph& graph);

}  // namespace webkiln
