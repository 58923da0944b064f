#pragma once

#include <nlohmann/json_fwd.hpp>

#include "compiler/tasks/model_folder.h"

namespace webkiln {

/// The options with which `model.image` does what the folder's preprocessor_config.json says.
nlohmann::json picture_settings(const ModelFolder& folder);

}  // namespace webkiln
