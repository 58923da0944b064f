#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Evaluates Maps of constants, unless the download would grow. What is left of them runs once, when the bundle loads.
void fold_constants(Graph& graph);

}  // namespace webkiln
