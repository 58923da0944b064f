#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Stores each Gemm's constant weights in panels, the layout that every backend reads as it is. Quantised weights get
/// an Encoding, and other narrow ones keep their width too. A table that something else also reads, as a tied embedding
/// does, is then read from the panels.
void pack_weights(Graph& graph);

}  // namespace webkiln
