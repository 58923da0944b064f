#include "compiler/tasks/tasks.h"

#include <array>

#include "compiler/tasks/classify/classify_task.h"
#include "compiler/tasks/configs.h"
#include "compiler/tasks/embed/embed_task.h"
#include "compiler/tasks/generate/generate_task.h"
#include "compiler/tasks/transcribe/transcribe_task.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

struct TaskRow {
  std::string_view name;
  TaskModel (*import)(const ModelFolder& folder, const ImportOptions& options);
};

constexpr std::array kTasks = {TaskRow{"embed", import_for_embed}, TaskRow{"classify", import_for_classify},
                               TaskRow{"generate", import_for_generate}, TaskRow{"transcribe", import_for_transcribe}};

const TaskRow& task_named(const std::string& name) {
  std::vector<std::string> names;
  for (const TaskRow& row : kTasks) {
    if (row.name == name) return row;
    names.emplace_back(row.name);
  }
  fail(Fault::Usage, "--task cannot be \"{}\"\n  choose from {} and {}", name, join(names, ", "), kNoTask);
}

}  // namespace

void require_task(const std::string& name) {
  if (name != kNoTask) task_named(name);
}

std::string evident_task(const ModelFolder& folder) {
  const nlohmann::json names = as_list(Configs(folder, {{"config.json"}}).find({"architectures"}, kTexts));
  const std::string name = names.empty() ? "" : names[0];
  if (name.ends_with("ForImageClassification")) return folder.has("preprocessor_config.json") ? "classify" : "";
  if (!folder.has("tokenizer.json")) return "";
  if (name.ends_with("ForSequenceClassification")) return "classify";
  if (folder.has("modules.json")) return "embed";
  if (name == "WhisperForConditionalGeneration") return "transcribe";
  const bool generates =
      name.ends_with("ForCausalLM") || name.ends_with("LMHeadModel") || name.ends_with("T5ForConditionalGeneration");
  if (generates || folder.has("genai_config.json")) return "generate";
  // An encoder of text without a head, as BertModel is.
  const bool is_bare = name.ends_with("Model") && !folder.has("preprocessor_config.json");
  return is_bare && folder.find_onnx({"model"}) ? "embed" : "";
}

TaskModel import_for_task(const std::string& name, const ModelFolder& folder, const ImportOptions& options) {
  return task_named(name).import(folder, options);
}

}  // namespace webkiln
