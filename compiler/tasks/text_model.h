#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "compiler/tasks/model_folder.h"
#include "transpiler/import/options.h"
#include "transpiler/onnx/model.h"

// What the tasks that read whole texts have in common. runtime/src/texts fills such a model's inputs.

namespace webkiln {

bool takes_text(const ModelGraph& graph);

/// Imports the model with `output` as its only one. It throws a model Error for an input that `method` cannot fill.
Graph import_text_model(const std::string& path, OnnxModel source, const std::string& output, std::string_view method,
                        const ImportOptions& options);

/// `TextSettings` of runtime/src/texts/encoder.ts.
nlohmann::json text_settings(const ModelFolder& folder);

}  // namespace webkiln
