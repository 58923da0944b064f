#pragma once

#include <string>
#include <vector>

#include "passes/state/keep_state.h"

namespace webkiln {

/// Each input that has an output of its name with "present" in place of "past_key_values" or "past".
std::vector<StatePair> pairs_by_name(const Graph& graph);

/// The pairs that the arguments of --state name: each is INPUT=OUTPUT, or "auto" for those of a decoder's cache.
std::vector<StatePair> state_pairs(const Graph& graph, const std::vector<std::string>& words);

}  // namespace webkiln
