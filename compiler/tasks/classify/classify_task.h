#pragma once

#include "compiler/tasks/tasks.h"

namespace webkiln {

/// The model gives "scores": one for each label, for each text or picture.
TaskModel import_for_classify(const ModelFolder& folder, const ImportOptions& options);

}  // namespace webkiln
