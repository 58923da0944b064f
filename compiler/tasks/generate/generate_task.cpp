#include "compiler/tasks/generate/generate_task.h"

#include <nlohmann/json.hpp>

#include "compiler/tasks/decoder_graph.h"
#include "compiler/tasks/generate/generation_config.h"
#include "compiler/tasks/join_encoder.h"
#include "compiler/tasks/tokenizer_files.h"

namespace webkiln {

TaskModel import_for_generate(const ModelFolder& folder, const ImportOptions& options) {
  const DecoderConfig config = decoder_config(folder);
  const std::string path = folder.onnx_file(config.stems);
  OnnxModel source = read_model(folder.reader(), path);
  require_decoder(path, source.model.graph);
  const bool has_encoder = reads_encoder(source.model);
  if (has_encoder) join_encoder(read_encoder(folder.reader(), path, source.model), source);
  nlohmann::json settings = generation_settings(folder, has_encoder);
  std::vector<GeneratedFile> files = tokenizer_files(folder);
  auto [graph, states, feeding] =
      import_decoder(path, std::move(source), {.method = "generate", .head_size = config.head_size}, options);
  settings["feeding"] = feeding;
  return {.graph = std::move(graph),
          .states = std::move(states),
          .task = Task{
              .name = "generate", .files = std::move(files), .settings = settings.dump(), .webgpu_piece = "sampler"}};
}

}  // namespace webkiln
