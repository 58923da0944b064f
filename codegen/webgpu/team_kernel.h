#pragma once

#include <optional>

#include "codegen/kernel.h"
#include "codegen/legalize.h"

namespace webkiln {

/// A shader in which a team of threads shares each reduction, if the Map gains by that: its reductions are the same
/// along a row, as a norm's are, or they are long and a thread for each output would leave the GPU idle.
std::optional<Launch> team_launch(const Graph& graph, const Node& node, const LoopNest& nest);

/// The shape of which each such team has a row.
std::optional<Shape> team_shape(const LoopNest& nest);

/// Whether the Map's teams would be too few to fill a GPU, and each take long over its row.
bool has_overlong_teams(const LoopNest& nest);

}  // namespace webkiln
