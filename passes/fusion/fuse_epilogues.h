#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Moves a Map into the Gemm or Depthwise whose result it reads element for element, unless something else reads that
/// result too.
void fuse_epilogues(Graph& graph);

}  // namespace webkiln
