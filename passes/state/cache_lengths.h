#pragma once

#include <cstddef>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// The positions in `graph.remembered` of the lengths of the graph's caches. Lowering those cuts the state back.
///
/// There are none unless all state is such a cache, to which a run only appends. Ask right after `keep_state`.
std::vector<std::size_t> cache_lengths(const Graph& graph);

}  // namespace webkiln
