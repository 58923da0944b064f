#pragma once

#include "codegen/placement.h"

namespace webkiln {

/// Gives the type Float16 to the activations that pass from one shader to others, and that a template writes or
/// multiplies. Sums of squares, masks and whatever else passes between Maps keep their range.
void store_halves(Graph& graph, const Placement& placement);

/// Gives it to the keys and values that attention keeps as state, if shaders alone write and read them.
void store_half_caches(Graph& graph, const Placement& placement);

}  // namespace webkiln
