#include "compiler/tasks/classify/classify_task.h"

#include <algorithm>

#include "compiler/tasks/classify/picture_settings.h"
#include "compiler/tasks/configs.h"
#include "compiler/tasks/text_model.h"
#include "compiler/tasks/tokenizer_files.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

/// With its extents pinned where every picture gets the same, which lets the kernels be chosen for them.
Graph import_picture_model(const std::string& path, OnnxModel source, const json& picture, ImportOptions options) {
  const std::vector<Declaration>& inputs = source.model.graph.inputs;
  if (inputs.size() != 1 || !inputs[0].shape || inputs[0].shape->size() != 4) {
    fail(Fault::Model, "{} cannot classify, since it takes neither \"input_ids\" nor just a picture", path);
  }
  const json size = picture.contains("width") ? picture : picture.value("resize", json());
  const auto extent = [&](const char* name) { return size.contains(name) ? size[name].get<std::int64_t>() : -1; };
  const std::int64_t channels = (*inputs[0].shape)[1].value.value_or(3);
  options.shapes.emplace(inputs[0].name, std::vector<std::int64_t>{1, channels, extent("height"), extent("width")});
  options.outputs = {"logits"};
  return import_onnx(std::move(source), options);
}

json labels_of(const ModelFolder& folder, std::int64_t count) {
  const Configs names(folder, {{"config.json", {"/id2label"}}});
  json labels = json::array();
  for (std::int64_t id = 0; id < count; ++id)
    labels.push_back(names.find({std::to_string(id).c_str()}, kText, text("LABEL_{}", id)));
  return labels;
}

/// As transformers' pipelines have them.
Value scores_of(Builder& b, Value logits, const std::string& problem) {
  if (problem == "regression") return logits;
  if (problem != "multi_label_classification" && b.shape(logits)[1] != 1) return softmax(b, logits, 1);
  return elementwise(b, logits, sigmoid);
}

}  // namespace

TaskModel import_for_classify(const ModelFolder& folder, const ImportOptions& options) {
  const std::string path = folder.onnx_file({"model"});
  OnnxModel source = read_model(folder.reader(), path);
  if (std::ranges::count(source.model.graph.outputs, "logits", &Declaration::name) == 0) {
    fail(Fault::Model, "{} cannot classify, since it has no output \"logits\"", path);
  }
  const bool reads_text = takes_text(source.model.graph);
  Task task{.name = "classify"};
  if (reads_text) task.files = tokenizer_files(folder);
  json settings = reads_text ? json{{"text", text_settings(folder)}} : json{{"picture", picture_settings(folder)}};
  Graph graph = reads_text ? import_text_model(path, std::move(source), "logits", "classify", options)
                           : import_picture_model(path, std::move(source), settings["picture"], options);

  Builder b(graph);
  b.set_origin({.name = "scores", .op_type = "Scores"});
  const Value logits = graph.body.results[0];
  if (b.type(logits) != DType::Float32 || b.rank(logits) != 2 || !b.shape(logits)[1].is_constant()) {
    fail(Fault::Model, "{} cannot classify, since its logits are {}{} and not one float for each label", path,
         name_of(b.type(logits)), to_string(b.shape(logits)));
  }
  settings["labels"] = labels_of(folder, b.shape(logits)[1].constant());
  graph.body.results = {scores_of(b, logits, Configs(folder, {{"config.json"}}).find({"problem_type"}, kText, ""))};
  graph.outputs = {{.name = "scores"}};
  task.settings = settings.dump();
  return {.graph = std::move(graph), .task = std::move(task)};
}

}  // namespace webkiln
