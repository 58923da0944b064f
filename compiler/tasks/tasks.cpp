#include "compiler/tasks/tasks.h"

#include <array>

#include "compiler/tasks/generate/generate_task.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

struct TaskRow {
  std::string_view name;
  TaskModel (*import)(const ModelFolder& folder, const ImportOptions& options);
};

constexpr std::array kTasks = {TaskRow{"generate", import_for_generate}};

const TaskRow& task_named(const std::string& name) {
  std::vector<std::string> names;
  for (const TaskRow& row : kTasks) {
    if (row.name == name) return row;
    names.emplace_back(row.name);
  }
  fail(Fault::Usage, "--task cannot be \"{}\"\n  choose from {}", name, join(names, ", "));
}

}  // namespace

void require_task(const std::string& name) { task_named(name); }

TaskModel import_for_task(const std::string& name, const ModelFolder& folder, const ImportOptions& options) {
  return task_named(name).import(folder, options);
}

}  // namespace webkiln
