#pragma once

#include <vector>

#include "codegen/bundle/report.h"

namespace webkiln {

/// A box for each input, each node of the model that a freshly imported graph came from, and each output.
std::vector<NodeReport> describe_model(const Graph& graph);
/// The same, with a box for each node of the graph.
std::vector<NodeReport> describe_nodes(const Graph& graph);
/// The constants that the graph reads, largest first.
std::vector<WeightReport> describe_weights(const Graph& graph);
/// Whether the size of some value depends on data, on a branch or on a loop, and not on the inputs' shapes alone.
bool has_computed_extents(const Graph& graph);

}  // namespace webkiln
