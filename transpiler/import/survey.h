#pragma once

#include "transpiler/import/model.h"
#include "transpiler/import/operator_set.h"

namespace webkiln {

/// Refuses, before any work is done, a model that is past the limits on nodes and nesting or that uses operators
/// which have no lowering. The message lists all of those.
void survey(const Model& model, const OperatorSet& operators);

}  // namespace webkiln
