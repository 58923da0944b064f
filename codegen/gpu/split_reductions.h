#pragma once

#include <vector>

#include <functional>
#include "transpiler/ir/graph.h"

namespace webkiln {

/// Maps that compute what `map` does, in passes whose threads need not help each other.
///
/// A reduction that many elements have in common, as a norm's and a softmax's, is stored by a pass of its own. A long
/// one with few results is cut into parts of about `steps_a_part`, which are folded side by side.
/// A pass may read one tensor more than the Map does, so the Map stays whole unless `can_bind` holds for each.
std::vector<Node> split_reductions(Graph& graph, const Node& map, double steps_a_part,
                                   const std::function<bool(const Node&)>& can_bind);

}  // namespace webkiln
