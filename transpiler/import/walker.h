#pragma once

#include <vector>

#include "transpiler/import/model.h"
#include "transpiler/import/operator_set.h"

namespace webkiln {

/// Lowers the nodes of a scheduled model in order, through subgraphs and function bodies, and returns its outputs.
std::vector<Operand> lower_model(Builder& builder, const Model& model, const OperatorSet& operators,
                                 const std::vector<Operand>& inputs);

}  // namespace webkiln
