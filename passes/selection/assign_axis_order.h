#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Stores each Map's result in the axis order of its main input, and folds views into the Maps that read them.
///
/// Importers wrap every convolution in transposes. Because the Maps in between follow their inputs, channels-last
/// spreads through a network and those transposes cancel. Reshapes, slices and expansions vanish the same way.
void assign_axis_order(Graph& graph);

}  // namespace webkiln
