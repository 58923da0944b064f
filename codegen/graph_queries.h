#pragma once

#include <map>
#include <vector>

#include "transpiler/ir/graph.h"

// Questions about a graph that decide which work can move from one node's launch to another's.

namespace webkiln {

/// The graph's body, and every region inside it.
std::vector<const Region*> all_regions(const Graph& graph);

/// For each value that lives in the buffer of some state, that state's parameter. Such a value changes in place.
using StateVersions = std::map<Value, Value>;
StateVersions state_versions(const Graph& graph);

/// Whether the node reads any version of any state.
bool reads_state(const Node& node, const StateVersions& versions);
/// Whether it reads any version of the state that `version` belongs to.
bool reads_state_of(const Node& node, Value version, const StateVersions& versions);

/// Whether it reads nothing but constants, and so may run once, when the bundle loads.
bool reads_only_constants(const Graph& graph, const Node& node);

/// Whether sizes that are unknown before the node may be known after it.
bool may_define_symbols(const Node& node);

/// Whether both are Float32 Maps of one shape, and the second is a norm, or the like, of the first's rows.
bool is_row_pair(const Graph& graph, const Node& first, const Node& second);

}  // namespace webkiln
