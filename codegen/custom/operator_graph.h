#pragma once

#include "codegen/program.h"

namespace webkiln {

/// A model of the one custom operator that `step` calls, which a GPU runs on behalf of another backend.
///
/// Every extent is a symbol, so calls that differ only in size share it. After the operator's inputs come empty ones,
/// whose shapes bind the rest: each extent of each output, and then the number of workgroups.
Graph operator_graph(const CustomStep& step, const std::vector<Origin>& origins);

}  // namespace webkiln
