#pragma once

#include "compiler/tasks/tasks.h"

namespace webkiln {

/// Imports a language model for one sequence at a time, with its cache as state and the logits of its last position.
TaskModel import_for_generate(const ModelFolder& folder, const ImportOptions& options);

}  // namespace webkiln
