#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "passes/state/keep_state.h"
#include "transpiler/import/options.h"
#include "transpiler/onnx/model.h"

// Shapes a transformer's decoder for one sequence: its cache becomes state, and it gives the last position's logits.

namespace webkiln {

struct DecoderUse {
  /// The task's, for messages.
  std::string method;
  std::optional<std::int64_t> head_size;
  /// Inputs and outputs that the task has added.
  std::set<std::string> own_ports;
};

struct DecoderGraph {
  Graph graph;
  std::vector<StatePair> states;
  /// As in runtime/src/generate/settings.ts.
  std::string feeding;
};

/// Throws a model Error unless the graph takes tokens and a cache, and gives logits.
void require_decoder(const std::string& path, const ModelGraph& graph);

DecoderGraph import_decoder(const std::string& path, OnnxModel source, const DecoderUse& use,
                            const ImportOptions& options);

}  // namespace webkiln
