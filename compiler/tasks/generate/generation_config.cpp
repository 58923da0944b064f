#include "compiler/tasks/generate/generation_config.h"

#include <nlohmann/json.hpp>

#include "compiler/tasks/configs.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

Configs configs_of(const ModelFolder& folder) {
  return {folder,
          {{"generation_config.json"},
           {"genai_config.json", {"/search", "/model", "/model/decoder"}},
           {"config.json", {"", "/text_config"}}}};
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
  const Configs configs = configs_of(folder);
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
  const Configs configs = configs_of(folder);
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
