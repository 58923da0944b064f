#include "compiler/tasks/text_model.h"

#include <algorithm>
#include <array>

#include "compiler/tasks/configs.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

constexpr std::array<std::string_view, 4> kFilled{"input_ids", "attention_mask", "token_type_ids", "position_ids"};
/// Their positions count from one past the padding token's id, which is 1.
constexpr std::array<std::string_view, 6> kOffsetPositions{"roberta", "xlm-roberta", "camembert",
                                                           "mpnet",   "longformer",  "data2vec-text"};

json most_tokens(const Configs& configs) {
  // A tokenizer without a limit says 1e30.
  double most = configs.find({"max_seq_length", "model_max_length"}, kPositive, INT32_MAX);
  if (const json positions = configs.find({"max_position_embeddings", "n_positions"}, kSize); !positions.is_null()) {
    const std::string family = configs.find({"model_type"}, kText, "");
    most = std::min(most, positions.get<double>() - (std::ranges::count(kOffsetPositions, family) > 0 ? 2 : 0));
  }
  return most < INT32_MAX ? json(static_cast<std::int64_t>(most)) : json();
}

}  // namespace

bool takes_text(const ModelGraph& graph) {
  return std::ranges::count(graph.inputs, "input_ids", &Declaration::name) > 0;
}

Graph import_text_model(const std::string& path, OnnxModel source, const std::string& output, std::string_view method,
                        const ImportOptions& options) {
  for (const Declaration& input : source.model.graph.inputs) {
    const bool is_filled = std::ranges::count(kFilled, input.name) > 0 && input.shape && input.shape->size() == 2;
    if (is_filled || options.constants.contains(input.name)) continue;
    fail(Fault::Model, "{} takes the input \"{}\", which {}() cannot fill\n  if it never changes, give it with --const",
         path, input.name, method);
  }
  // Unlike --output, this keeps an input that the model does not read, such as a mask that only the pooling needs.
  source.model.graph.outputs = {{.name = output}};
  Graph graph = import_onnx(std::move(source), options);
  const auto is_pinned = [&](Value input) { return graph[input].shape.at(1).is_constant(); };
  if (std::ranges::count(graph.inputs, "attention_mask", &Port::name) == 0 &&
      std::ranges::any_of(graph.body.parameters, is_pinned)) {
    fail(Fault::Model, "{} takes a fixed number of tokens but no attention_mask, so padding would change its answers",
         path);
  }
  return graph;
}

json text_settings(const ModelFolder& folder) {
  const Configs configs(folder, {{"sentence_bert_config.json"}, {"tokenizer_config.json"}, {"config.json"}});
  const json padding = Configs(folder, {{"config.json"}}).find({"pad_token_id"}, kNumbers);
  return without_nulls({{"maxTokens", most_tokens(configs)},
                        {"keepsEnd", configs.find({"truncation_side"}, kText) == "left"},
                        {"padToken", kCount.fits(padding) ? padding : json(0)}});
}

}  // namespace webkiln
