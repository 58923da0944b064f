#pragma once

#include <vector>

#include "compiler/compile.h"
#include "passes/state/keep_state.h"

namespace webkiln {

/// What the report says of the model as it was imported, and of the options that it was compiled with.
Provenance provenance_of(const Graph& imported, const BundleOptions& options, const std::vector<StatePair>& states);

}  // namespace webkiln
