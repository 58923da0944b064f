#include "compiler/tasks/embed/embed_task.h"

#include <algorithm>

#include "compiler/tasks/configs.h"
#include "compiler/tasks/embed/pooling.h"
#include "compiler/tasks/text_model.h"
#include "compiler/tasks/tokenizer_files.h"
#include "transpiler/builder/movement.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

/// The first two are pooled already.
std::string output_to_embed(const std::string& path, const ModelGraph& graph) {
  for (const char* name : {"sentence_embedding", "text_embeds", "last_hidden_state", "token_embeddings"}) {
    if (std::ranges::count(graph.outputs, name, &Declaration::name) > 0) return name;
  }
  if (graph.outputs.empty() || graph.outputs[0].name.ends_with("logits")) {
    fail(Fault::Model,
         "{} cannot embed, since it has no output \"last_hidden_state\"\n"
         "  export it with optimum-cli export onnx --task feature-extraction",
         path);
  }
  return graph.outputs[0].name;
}

/// Where sentence-transformers' files say how to pool. Any layer after that would have weights outside the ONNX file.
std::string pooling_file(const ModelFolder& folder) {
  std::string place = "1_Pooling";
  for (const json& module : folder.read_list("modules.json")) {
    const auto member = [&](const char* name) {
      return module.contains(name) && module[name].is_string() ? module[name].get<std::string>() : "";
    };
    const std::string type = member("type");
    if (type.ends_with(".Pooling")) {
      place = file_name(member("path"));
    } else if (!type.ends_with(".Transformer") && !type.ends_with(".Normalize")) {
      fail(Fault::Model,
           "{} has the module \"{}\", which its ONNX file lacks\n"
           "  export it with optimum-cli export onnx --library-name sentence_transformers",
           folder.name(), type);
    }
  }
  return path_in(place, "config.json");
}

std::vector<std::string> modes_in(const Configs& pooling) {
  std::vector<std::string> modes = as_list(pooling.find({"pooling_mode"}, kTexts, json::array()));
  if (!modes.empty()) return modes;
  for (const auto& [name, switch_name] : pooling_modes()) {
    if (pooling.find({switch_name}, kSwitch) == true) modes.emplace_back(name);
  }
  if (modes.empty()) modes.emplace_back("mean");
  return modes;
}

/// What sentence-transformers puts before every text.
std::string default_prompt(const ModelFolder& folder) {
  const char* file = "config_sentence_transformers.json";
  const std::string name = Configs(folder, {{file}}).find({"default_prompt_name"}, kText, "");
  return name.empty() ? "" : Configs(folder, {{file, {"/prompts"}}}).require(name.c_str(), kText);
}

Value pooled(Builder& b, const ModelFolder& folder, Value states) {
  const Configs pooling(folder, {{pooling_file(folder)}});
  if (pooling.find({"include_prompt"}, kSwitch) == false && !default_prompt(folder).empty()) {
    fail(Fault::Model, "{} leaves its prompt out of the pooling, which embed() cannot do", folder.name());
  }
  const Graph& graph = b.graph();
  std::optional<Value> mask;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (graph.inputs[i].name == "attention_mask") mask = graph.body.parameters[i];
  }
  if (mask) {
    const Shape& shape = b.shape(states);
    mask = reshape(b, *mask, {shape[0], shape[1]});
  }
  std::vector<Value> parts;
  for (const std::string& mode : modes_in(pooling)) parts.push_back(pool_tokens(b, mode, states, mask));
  return concat(b, parts, 1);
}

}  // namespace

TaskModel import_for_embed(const ModelFolder& folder, const ImportOptions& options) {
  const std::string path = folder.onnx_file({"model"});
  OnnxModel source = read_model(folder.reader(), path);
  if (!takes_text(source.model.graph))
    fail(Fault::Model, "{} cannot embed texts, since it has no input \"input_ids\"", path);
  const std::string output = output_to_embed(path, source.model.graph);
  std::vector<GeneratedFile> files = tokenizer_files(folder);
  json settings = text_settings(folder);
  settings["prefix"] = default_prompt(folder);
  settings["lowers"] = Configs(folder, {{"sentence_bert_config.json"}}).find({"do_lower_case"}, kSwitch, false);

  Graph graph = import_text_model(path, std::move(source), output, "embed", options);
  Builder b(graph);
  b.set_origin({.name = "embedding", .op_type = "Pooling"});
  const Value states = graph.body.results[0];
  if (b.type(states) != DType::Float32 || b.rank(states) < 2 || b.rank(states) > 3) {
    fail(Fault::Model, "the output \"{}\" of {} is {}{}, and not a vector of floats for each text or token", output,
         path, name_of(b.type(states)), to_string(b.shape(states)));
  }
  graph.body.results = {unit_rows(b, b.rank(states) == 2 ? states : pooled(b, folder, states))};
  graph.outputs = {{.name = "embedding"}};
  return {.graph = std::move(graph),
          .task = Task{.name = "embed", .files = std::move(files), .settings = settings.dump()}};
}

}  // namespace webkiln
