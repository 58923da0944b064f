#pragma once

#include <map>
#include <set>
#include <span>

#include "codegen/graph_queries.h"
#include "codegen/placement.h"

namespace webkiln {

/// Where templates store their results, so that a Concat of those, or adding them to a cache, launches nothing.
struct Storage {
  /// By a template's own output.
  std::map<Value, Stores> stores;
  /// The outputs of the Maps and Appends that have nothing left to do.
  std::set<Value> filled;
};

/// Also adds the origins of those Maps to the templates that do their work.
Storage plan_storage(Graph& graph, const Target& target, const Placement& placement);

/// A Map that gives what an Append adds, as it is.
Node copying_map(Graph& graph, const Node& append);

/// Whether `nodes` start with a Map that only makes what the next node appends, and that could store into the state.
bool starts_with_addition(const Graph& graph, std::span<const Node> nodes, const std::vector<int>& readers,
                          const Placement& placement);

}  // namespace webkiln
