#pragma once

#include "codegen/placement.h"

namespace webkiln {

/// Shaders hold a 64-bit integer in 32 bits. For each one that a node on the GPU computes and that is not proved to
/// fit, this adds a Guard or a Check that rejects the run if it does not.
void guard_overflow(Graph& graph, const Placement& placement);

}  // namespace webkiln
