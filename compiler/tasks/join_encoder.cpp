#include "compiler/tasks/join_encoder.h"

#include <algorithm>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

constexpr const char* kStates = "encoder_hidden_states";
constexpr const char* kDomain = "webkiln";

bool has_input(const ModelGraph& graph, std::string_view name) {
  return std::ranges::count(graph.inputs, name, &Declaration::name) > 0;
}

/// What stands for the encoder's output once the cache holds all that the decoder needs of it, but for its shape.
/// That is taken from the encoder, whose other work nothing then reads.
ModelGraph zeros_like(const ModelNode& encode, DType type, std::int64_t opset) {
  const ModelNode shape{.type = "Shape", .inputs = encode.outputs, .outputs = {"shape"}, .version = opset};
  const ModelNode zeros{.type = "ConstantOfShape",
                        .inputs = {"shape"},
                        .outputs = {"zeros"},
                        .attributes = {{"value", Attribute(Tensor(type, {1}))}},
                        .version = opset};
  return {.outputs = {{.name = "zeros"}}, .nodes = {encode, shape, zeros}};
}

}  // namespace

bool reads_encoder(const Model& decoder) { return has_input(decoder.graph, kStates); }

OnnxModel read_encoder(const Reader& reader, const std::string& decoder_path, const Model& decoder) {
  const std::string name = replace_all(file_name(decoder_path), "decoder_model_merged", "encoder_model");
  if (name == file_name(decoder_path) || !has_input(decoder.graph, "use_cache_branch")) {
    fail(Fault::Model,
         "{} is the decoder of an encoder-decoder, but not the merged one\n"
         "  take decoder_model_merged.onnx, which Optimum writes for a task that ends in -with-past",
         decoder_path);
  }
  const std::string path = path_in(folder_of(decoder_path), name);
  if (!reader.is_file(path)) fail(Fault::Usage, "{} needs its encoder, but there is no {}", decoder_path, path);
  OnnxModel encoder = read_model(reader, path);
  if (encoder.model.graph.outputs.empty()) fail(Fault::Model, "{} has no outputs", path);
  return encoder;
}

void join_encoder(OnnxModel encoder, OnnxModel& decoder) {
  ModelGraph& graph = decoder.model.graph;
  const auto states = std::ranges::find(graph.inputs, kStates, &Declaration::name);
  const DType type = std::holds_alternative<DType>(states->type) ? std::get<DType>(states->type) : DType::Float32;
  graph.inputs.erase(states);

  ModelNode encode{.name = "encoder", .domain = kDomain, .type = "Encoder", .outputs = {"encoded"}};
  for (Declaration input : encoder.model.graph.inputs) {
    input.name = encode.inputs.emplace_back("encoder_" + input.name);
    if (!has_input(graph, input.name)) graph.inputs.push_back(std::move(input));
  }
  encoder.model.graph.outputs.resize(1);
  decoder.model.functions.merge(encoder.model.functions);
  decoder.model.functions[{.domain = kDomain, .type = encode.type}] = {.body = std::move(encoder.model.graph)};

  const std::int64_t opset = decoder.opsets[""];
  const auto first = std::make_shared<ModelGraph>(ModelGraph{.outputs = {{.name = "encoded"}}, .nodes = {encode}});
  const auto later = std::make_shared<ModelGraph>(zeros_like(encode, type, opset));
  graph.nodes.push_back({.name = "encoder",
                         .type = "If",
                         .inputs = {"use_cache_branch"},
                         .outputs = {kStates},
                         .attributes = {{"then_branch", later}, {"else_branch", first}},
                         .version = opset});
}

}  // namespace webkiln
