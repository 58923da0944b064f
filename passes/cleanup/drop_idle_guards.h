#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Removes each Guard that cannot fail, such as that of an index from ArgMax, or that repeats an earlier one.
void drop_idle_guards(Graph& graph);

}  // namespace webkiln
