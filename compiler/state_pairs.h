#pragma once

#include <string>
#include <vector>

#include "passes/state/keep_state.h"

namespace webkiln {

/// The pairs that the arguments of --state name: each is INPUT=OUTPUT, or "auto" for those of a decoder's cache.
std::vector<StatePair> state_pairs(const Graph& graph, const std::vector<std::string>& words);

}  // namespace webkiln
