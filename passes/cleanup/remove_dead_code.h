#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Drops nodes that nothing needs, and the data of constants that nothing reads.
void remove_dead_code(Graph& graph);

}  // namespace webkiln
