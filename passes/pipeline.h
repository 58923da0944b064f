#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

struct PipelineOptions {
  /// Passes to leave out. The model computes the same without any of them.
  std::set<std::string> skipped;
  /// Store large Float32 weights as Float16, Int8 or Int4, or all float weights as Float32. Default: as in the model.
  std::optional<DType> weight_storage;
  /// Whether products may round their inputs to 8 bits, for which large Float32 weights become Int8. Default: as the
  /// model says of each.
  std::optional<bool> rounds_inputs;
  /// Called after each pass that ran.
  std::function<void(std::string_view pass, const Graph& graph)> observe;
};

/// The names that `PipelineOptions::skipped` takes.
std::vector<std::string> pass_names();

/// Runs the passes that all backends share, verifying the graph after each.
void optimize(Graph& graph, const PipelineOptions& options = {});

}  // namespace webkiln
