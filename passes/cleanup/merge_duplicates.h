#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Common subexpression elimination: equal constants, and equal Maps, become one value.
void merge_duplicates(Graph& graph);

}  // namespace webkiln
