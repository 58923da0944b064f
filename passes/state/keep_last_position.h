#pragma once

#include <cstddef>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Cuts an output down to the last position of one axis, and computes only that much of the product that gives it and
/// of the Maps around that product. That axis must not be empty. Run it before `optimize`.
void keep_last_position(Graph& graph, std::size_t output, std::size_t axis);

}  // namespace webkiln
