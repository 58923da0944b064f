#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "compiler/tasks/model_folder.h"

// What a folder's generation_config.json, genai_config.json and config.json say, in that order of precedence.

namespace webkiln {

struct DecoderConfig {
  /// The names that its ONNX file may have, less variant and extension, best first.
  std::vector<std::string> stems;
  std::optional<std::int64_t> head_size;
};

DecoderConfig decoder_config(const ModelFolder& folder);

/// The parts of `Settings` in runtime/src/generate/settings.ts that do not depend on the graph.
nlohmann::json generation_settings(const ModelFolder& folder, bool has_encoder);

}  // namespace webkiln
