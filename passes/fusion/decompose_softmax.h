#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Turns each Softmax that is no part of an Attention into a Map, so that it can fuse with its neighbours.
void decompose_softmax(Graph& graph);

}  // namespace webkiln
