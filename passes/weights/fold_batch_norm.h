#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Folds what an epilogue first does with constants of its column, as a bias, a batch norm or a scale does, into the
/// template's weights and bias.
void fold_batch_norm(Graph& graph);

}  // namespace webkiln
