#include "compiler/tasks/transcribe/transcribe_task.h"

#include <algorithm>

#include "compiler/tasks/configs.h"
#include "compiler/tasks/decoder_graph.h"
#include "compiler/tasks/join_encoder.h"
#include "compiler/tasks/tokenizer_files.h"
#include "compiler/tasks/transcribe/log_mel.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using nlohmann::json;

constexpr const char* kDomain = "webkiln";

/// `Settings` of runtime/src/transcribe/settings.ts, but for those of the window.
json token_settings(const ModelFolder& folder, const Configs& configs) {
  const Configs tasks(folder, {{"generation_config.json", {"/task_to_id"}}});
  const Configs ids(folder, {{"generation_config.json", {"/lang_to_id"}}});
  json languages = json::object();
  if (configs.find({"is_multilingual"}, kSwitch, true) == true) {
    const json tokens = configs.require("lang_to_id", kObject);
    for (const auto& [token, id] : tokens.items()) {
      // As in "<|en|>".
      if (token.size() > 4) languages[token.substr(2, token.size() - 4)] = ids.require(token.c_str(), kCount);
    }
  }
  return without_nulls({{"startToken", configs.require("decoder_start_token_id", kCount)},
                        {"endToken", configs.require("eos_token_id", kCount)},
                        {"noTimestampsToken", configs.require("no_timestamps_token_id", kCount)},
                        {"taskToken", languages.empty() ? json() : tasks.require("transcribe", kCount)},
                        {"languages", languages},
                        {"suppressed", as_list(configs.find({"suppress_tokens"}, kTokens, json::array()))},
                        {"suppressedFirst", as_list(configs.find({"begin_suppress_tokens"}, kTokens, json::array()))},
                        {"latestFirstTimestamp", configs.find({"max_initial_timestamp_index"}, kCount)},
                        {"context", configs.require("max_target_positions", kSize)}});
}

void require_whisper(const ModelFolder& folder) {
  const std::string family = Configs(folder, {{"config.json"}}).require("model_type", kText);
  if (family != "whisper")
    fail(Fault::Model, "{} cannot transcribe: it is a model of the type \"{}\", and not Whisper", folder.name(),
         family);
  const Configs sound(folder, {{"preprocessor_config.json"}});
  const std::map<const char*, std::int64_t, std::less<std::string_view>> usual{
      {"hop_length", kHopSamples}, {"n_fft", kFrameSamples}, {"sampling_rate", 16000}};
  for (const auto& [name, value] : usual) {
    if (sound.find({name}, kSize, value) == value) continue;
    fail(Fault::Model, "the preprocessor_config.json of {} has a {} other than Whisper's {}", folder.name(), name,
         value);
  }
}

Declaration floats(const std::string& name, DeclaredExtent extent) {
  return {.name = name, .type = DType::Float32, .shape = std::vector{std::move(extent)}};
}

/// Makes the model take "samples" in place of a spectrogram, and the "loudest" level so far, which it gives back as
/// "louder". The levels are computed in every run, so a run that skips the encoder can measure a part of a recording.
void listen_through(OnnxModel encoder, OnnxModel& decoder, const std::string& path) {
  ModelGraph& inner = encoder.model.graph;
  if (inner.inputs.size() != 1) fail(Fault::Model, "the encoder beside {} must take a spectrogram and no more", path);
  const DType* type = std::get_if<DType>(&inner.inputs[0].type);
  inner.nodes.push_back(
      {.name = "spectrogram",
       .domain = kDomain,
       .type = "ScaledLevels",
       .inputs = {"levels", "loudest"},
       .outputs = {inner.inputs[0].name},
       .attributes = {{"is_half", Attribute(std::int64_t{type != nullptr && *type == DType::Float16})}}});
  inner.inputs = {{.name = "levels"}, {.name = "loudest"}};
  join_encoder(std::move(encoder), decoder);

  ModelGraph& graph = decoder.model.graph;
  const std::vector<std::string> computed{"encoder_levels", "encoder_loudest", "louder"};
  std::erase_if(graph.inputs, [&](const Declaration& input) { return std::ranges::count(computed, input.name) > 0; });
  graph.inputs.push_back(floats("samples", {.name = "sample_count"}));
  graph.inputs.push_back(floats("loudest", {.value = 1}));
  graph.outputs.push_back({.name = "louder"});
  graph.nodes.push_back({.name = "spectrogram",
                         .domain = kDomain,
                         .type = "MelLevels",
                         .inputs = {"samples", "loudest"},
                         .outputs = computed});
}

ImportOptions with_spectrogram(ImportOptions options, std::int64_t bands, std::int64_t frames) {
  const auto measure = [=](Builder& b, const Call& call) -> Results {
    const Value levels = mel_levels(b, call.input(0), bands);
    const Value peaks = reduce_axes(b, Op::Max, levels, {1}, false);
    const Value loudest = elementwise(b, Op::Max, call.input(1), reduce_axes(b, Op::Max, peaks, {0}, true));
    return {levels, loudest, loudest};
  };
  const auto scale = [=](Builder& b, const Call& call) -> Results {
    return Operand(scaled_levels(b, call.input(0), call.input(1), frames),
                   call.flag("is_half") ? DType::Float16 : DType::Float32);
  };
  options.custom_operators.push_back({.type = "MelLevels", .lower = measure, .domain = kDomain});
  options.custom_operators.push_back({.type = "ScaledLevels", .lower = scale, .domain = kDomain});
  options.typical.emplace("sample_count", (frames - 1) * kHopSamples + kFrameSamples);
  return options;
}

}  // namespace

TaskModel import_for_transcribe(const ModelFolder& folder, const ImportOptions& options) {
  require_whisper(folder);
  const std::string path = folder.onnx_file({"decoder_model_merged"});
  const Configs configs(folder, {{"generation_config.json"}, {"config.json"}});
  json settings = token_settings(folder, configs);
  // The encoder halves the number of frames.
  const std::int64_t frames = 2 * configs.require("max_source_positions", kSize).get<std::int64_t>();
  settings["windowFrames"] = frames;
  std::vector<GeneratedFile> files = tokenizer_files(folder, true);

  OnnxModel source = read_model(folder.reader(), path);
  require_decoder(path, source.model.graph);
  if (!reads_encoder(source.model))
    fail(Fault::Model, "{} is no decoder of Whisper: it takes no encoder's output", path);
  listen_through(read_encoder(folder.reader(), path, source.model), source, path);
  auto [graph, states, feeding] =
      import_decoder(path, std::move(source), {.method = "transcribe", .own_ports = {"samples", "loudest", "louder"}},
                     with_spectrogram(options, configs.require("num_mel_bins", kSize), frames));
  return {.graph = std::move(graph),
          .states = std::move(states),
          .task = Task{.name = "transcribe", .files = std::move(files), .settings = settings.dump()}};
}

}  // namespace webkiln
