#pragma once

#include <cstddef>
#include <vector>

#include "transpiler/ir/graph.h"

// One node of a model is lowered to several of the IR. These count the model's, since only they mean anything to users.

namespace webkiln {

/// The model's nodes that a freshly imported graph still computes, in order.
std::vector<Origin> model_nodes(const Graph& imported);

/// Drops all but the first `count` of those. Each of their values that the rest of the model needs becomes an output.
void keep_first_nodes(Graph& imported, std::size_t count);

}  // namespace webkiln
