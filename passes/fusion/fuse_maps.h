#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Computes a Map inside the one Map that reads it element for element. A written-out GELU or SiLU becomes one
/// expression, which can then join an epilogue.
void fuse_elementwise(Graph& graph);

/// Computes a Map inside its one reader wherever that is less work than storing it. Reductions that are the same along
/// a row qualify, so a written-out LayerNorm, RMSNorm or softmax becomes one kernel with no pattern to match.
void fuse_maps(Graph& graph);

}  // namespace webkiln
