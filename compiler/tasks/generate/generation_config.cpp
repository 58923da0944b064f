#include "compiler/tasks/generate/generation_config.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

/// What a setting must be.
struct Kind {
  std::string_view description;
  bool (*fits)(const json& value);
};

bool is_count(const json& value) { return value.is_number_unsigned() && value <= INT32_MAX; }

constexpr Kind kSwitch{"true or false", [](const json& value) { return value.is_boolean(); }};
constexpr Kind kText{"a string", [](const json& value) { return value.is_string(); }};
constexpr Kind kCount{"a whole number from 0", is_count};
constexpr Kind kSize{"a whole number from 1", [](const json& value) { return is_count(value) && value > 0; }};
constexpr Kind kFromZero{"a number from 0", [](const json& value) { return value.is_number() && value >= 0; }};
constexpr Kind kPositive{"a number above 0", [](const json& value) { return value.is_number() && value > 0; }};
constexpr Kind kShare{"a number from 0 to 1", [](const json& value) { return kFromZero.fits(value) && value <= 1; }};
// Iterating over a lone value gives that value.
constexpr Kind kTokens{"a token's id or a list of them",
                       [](const json& value) { return !value.is_object() && std::ranges::all_of(value, is_count); }};
constexpr Kind kTexts{"a string or a list of them", [](const json& value) {
                        const auto is_text = [](const json& it) {
                          return it.is_string() && !it.get<std::string>().empty();
                        };
                        return !value.is_object() && std::ranges::all_of(value, is_text);
                      }};

class Configs {
 public:
  explicit Configs(const ModelFolder& folder) {
    const auto add = [&](const char* name, const std::vector<const char*>& sections) {
      const json file = folder.read_json(name);
      for (const char* section : sections) {
        const json::json_pointer pointer(section);
        if (file.contains(pointer)) sections_.push_back({path_in(folder.path(), name), file[pointer]});
      }
    };
    add("generation_config.json", {""});
    add("genai_config.json", {"/search", "/model", "/model/decoder"});
    add("config.json", {"", "/text_config"});
  }

  /// The first of these settings that is given, or null.
  [[nodiscard]] json find(const std::vector<const char*>& names, const Kind& kind) const {
    for (const char* name : names) {
      for (const auto& [path, members] : sections_) {
        if (!members.contains(name) || members[name].is_null()) continue;
        if (kind.fits(members[name])) return members[name];
        fail(Fault::Model, "{}: {} must be {}, not {}", path, name, kind.description, members[name].dump());
      }
    }
    return nullptr;
  }

 private:
  struct Section {
    std::string path;
    json members;
  };
  std::vector<Section> sections_;
};

json as_list(const json& value) { return value.is_array() || value.is_null() ? value : json::array({value}); }

json without_nulls(const json& object) {
  json kept = json::object();
  kept.merge_patch(object);
  return kept;
}

json default_options(const Configs& configs) {
  json options{{"maxTokens", configs.find({"max_new_tokens"}, kCount)},
               {"temperature", configs.find({"temperature"}, kFromZero)},
               {"topK", configs.find({"top_k"}, kCount)},
               {"topP", configs.find({"top_p"}, kShare)},
               {"repetitionPenalty", configs.find({"repetition_penalty"}, kPositive)},
               {"stop", as_list(configs.find({"stop_strings"}, kTexts))}};
  if (configs.find({"do_sample"}, kSwitch) != true) {
    options["temperature"] = 0;
    // That is another way to say greedy, and would undo a temperature that the caller gives.
    if (options["topK"] == 1) options["topK"] = nullptr;
  }
  return options;
}

}  // namespace

DecoderConfig decoder_config(const ModelFolder& folder) {
  const Configs configs(folder);
  DecoderConfig decoder{.stems = {"model", "decoder_model_merged", "decoder_with_past_model"}};
  if (const json file = configs.find({"filename"}, kText); !file.is_null()) {
    const std::string name = file_name(file.get<std::string>());
    decoder.stems = {name.substr(0, name.rfind(".onnx"))};
  }
  const json head_size = configs.find({"head_size", "head_dim", "d_kv"}, kSize);
  const json width = configs.find({"hidden_size", "n_embd"}, kSize);
  const json heads = configs.find({"num_attention_heads", "n_head"}, kSize);
  if (!head_size.is_null()) {
    decoder.head_size = head_size.get<std::int64_t>();
  } else if (!width.is_null() && !heads.is_null()) {
    decoder.head_size = width.get<std::int64_t>() / heads.get<std::int64_t>();
  }
  return decoder;
}

json generation_settings(const ModelFolder& folder, bool has_encoder) {
  const Configs configs(folder);
  json settings{{"defaults", default_options(configs)},
                {"endTokens", as_list(configs.find({"eos_token_id"}, kTokens))},
                {"context", configs.find({"context_length", "max_position_embeddings", "n_positions"}, kSize)}};
  if (has_encoder) {
    const json start = configs.find({"decoder_start_token_id"}, kCount);
    if (start.is_null()) fail(Fault::Model, "the config.json of {} gives no decoder_start_token_id", folder.path());
    settings["startToken"] = start;
  }
  return without_nulls(settings);
}

}  // namespace webkiln
