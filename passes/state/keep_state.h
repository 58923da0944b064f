#pragma once

#include <string>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// An output that each run hands to an input of the next.
struct StatePair {
  std::string input;
  std::string output;
};

/// Takes the pairs out of the model's ports, and makes them state that stays inside it. Run it before `optimize`.
///
/// State starts as zeros, and an extent that no remaining input has starts as 0. Where the output is the input with
/// more along one axis, as a decoder's cache is, that axis is stored outermost and only the new part is written.
void keep_state(Graph& graph, const std::vector<StatePair>& pairs);

}  // namespace webkiln
