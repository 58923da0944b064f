#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Moves a Map into the Gemm or Depthwise whose result it reads element for element, unless something else reads that
/// result too.
void fuse_epilogues(Graph& graph);

/// Moves a light Map that only an epilogue reads into that epilogue.
void fuse_side_branches(Graph& graph);

}  // namespace webkiln
