#pragma once

#include <cstddef>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Makes the graph reject a run unless this input, a mask of the shape [1, length], is all ones, and works out now
/// what follows from that. A decoder sums its mask to find where to write its cache, and a GPU would have to stop and
/// report that sum in every run. Run it before `keep_state`.
void require_full_mask(Graph& graph, std::size_t input);

}  // namespace webkiln
