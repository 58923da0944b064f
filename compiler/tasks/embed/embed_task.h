#pragma once

#include "compiler/tasks/tasks.h"

namespace webkiln {

/// The model gives "embedding": a pooled vector of unit length for each text.
TaskModel import_for_embed(const ModelFolder& folder, const ImportOptions& options);

}  // namespace webkiln
