#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Finds, for each Attention, the heads that share keys and values and the range of keys that a query sees, so that
/// kernels read the first once and skip what lies outside the second.
void narrow_attention(Graph& graph);

}  // namespace webkiln
