#include "compiler/tasks/tokenizer_files.h"

#include <nlohmann/json.hpp>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

/// transformers has kept it in four places.
json chat_template(const ModelFolder& folder, const json& config) {
  if (const auto source = folder.read_text("chat_template.jinja")) return *source;
  json given = config.contains("chat_template") ? config["chat_template"]
                                                : folder.read_json("chat_template.json")["chat_template"];
  if (!given.is_array()) return given;
  for (json& entry : given) {
    if (entry.is_object() && entry["name"] == "default") return entry["template"];
  }
  return nullptr;
}

json tokenizer_config(const ModelFolder& folder) {
  json config = folder.read_json("special_tokens_map.json");
  config.update(folder.read_json("tokenizer_config.json"));
  // tokenizer.json has these too.
  config.erase("added_tokens_decoder");
  for (json& value : config) {
    if (value.contains("content")) value = json(value["content"]);
  }
  config["chat_template"] = chat_template(folder, config);
  if (!config["chat_template"].is_string()) config.erase("chat_template");
  return config;
}

std::string compact(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace

std::vector<GeneratedFile> tokenizer_files(const ModelFolder& folder, bool only_decodes) {
  if (!folder.has("tokenizer.json")) {
    fail(Fault::Usage,
         "{} has no tokenizer.json\n  copy it from the model's repository, or write it with save_pretrained of a "
         "fast tokenizer in transformers",
         folder.name());
  }
  json tokenizer = folder.read_json("tokenizer.json");
  for (const char* part : {"model", "added_tokens", "normalizer", "pre_tokenizer", "post_processor", "decoder"}) {
    if (tokenizer.contains(part)) continue;
    fail(Fault::Model, "{} is no tokenizer, since it has no \"{}\"", path_in(folder.path(), "tokenizer.json"), part);
  }
  if (only_decodes && tokenizer["model"].contains("merges")) tokenizer["model"]["merges"] = json::array();
  return {{.role = "tokenizer", .name = "tokenizer.json", .contents = compact(tokenizer)},
          {.role = "tokenizerConfig", .name = "tokenizer-config.json", .contents = compact(tokenizer_config(folder))}};
}

}  // namespace webkiln
