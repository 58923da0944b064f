#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/bundle/task.h"
#include "compiler/tasks/model_folder.h"
#include "passes/state/keep_state.h"
#include "transpiler/import/options.h"

// A task reads a folder, shapes the model for one method, and gathers what that method needs at run time.

namespace webkiln {

/// A model as it is imported, with what its task has settled if it has one.
struct TaskModel {
  Graph graph;
  std::vector<StatePair> states;
  std::optional<Task> task;
};

/// As a task's name, it keeps a folder from deciding on one.
inline constexpr std::string_view kNoTask = "none";

/// Throws a usage Error unless there is such a task.
void require_task(const std::string& name);

/// The task that the folder's config.json shows the model to be for, or nothing.
std::string evident_task(const ModelFolder& folder);

TaskModel import_for_task(const std::string& name, const ModelFolder& folder, const ImportOptions& options);

}  // namespace webkiln
