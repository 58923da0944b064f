#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Stores each Gemm's constant weights in panels, the layout that every backend reads as it is. Quantised and
/// half-precision weights keep their width: their codes and scales are packed, and the Gemm decodes them.
void pack_weights(Graph& graph);

}  // namespace webkiln
