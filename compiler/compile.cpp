#include "compiler/compile.h"

#include <algorithm>

#include "codegen/bundle/bundle.h"
#include "compiler/check_user_code.h"
#include "compiler/first_nodes.h"
#include "compiler/provenance.h"
#include "compiler/state_pairs.h"
#include "compiler/tasks/tasks.h"
#include "passes/pipeline.h"
#include "passes/state/cache_lengths.h"
#include "transpiler/custom/custom_operators.h"
#include "transpiler/ir/print.h"
#include "transpiler/support/error.h"
#include "transpiler/tfjs/import.h"

namespace webkiln {
namespace {

void optimize_and_dump(Graph& graph, const BundleOptions& options) {
  PipelineOptions pipeline{.skipped = options.skipped_passes, .weight_storage = options.weight_storage};
  // Half precision is WebGPU's, and says nothing of the CPU's products.
  if (options.precision && options.precision != Precision::Half) {
    pipeline.rounds_inputs = options.precision == Precision::Int8;
  }
  int dumps = 0;
  if (options.dump_ir) {
    pipeline.observe = [&](std::string_view pass, const Graph& state) {
      options.dump_ir(text("{:02}-{}.txt", dumps++, pass), to_string(state));
    };
    pipeline.observe("import", graph);
  }
  optimize(graph, pipeline);
}

void emit_sources(const Artifacts& artifacts, const Sink& sink) {
  for (const BackendArtifacts& backend : artifacts.backends) {
    for (const GeneratedFile& source : backend.sources) {
      sink(text("{}/{}", name_of(backend.backend), source.name), source.contents);
    }
  }
}

bool is_model_folder(const Reader& reader, const ModelOptions& model) {
  const auto has = [&](const char* name) { return reader.is_file(path_in(model.path, name)); };
  return !reader.is_file(model.path) && (has("config.json") || has("genai_config.json") || !model.repository.empty());
}

ModelFolder model_folder(const Reader& reader, const ModelOptions& model) {
  return {reader, model.path, model.variant, model.repository};
}

Graph import_without_task(const Reader& reader, const ModelOptions& model, const ImportOptions& options) {
  if (!model.variant.empty() || is_model_folder(reader, model)) {
    return import_onnx(reader, model_folder(reader, model).onnx_file({"model"}), options);
  }
  if (is_tflite_model(reader, model.path)) return import_tflite(reader, model.path, options, model.tflite);
  return is_tfjs_model(reader, model.path) ? import_tfjs(reader, model.path, options)
                                           : import_onnx(reader, model.path, options);
}

TaskModel load_with_task(const Reader& reader, const ModelOptions& model) {
  if ((!model.tflite.member.empty() || !model.tflite.signature.empty()) && !is_tflite_model(reader, model.path)) {
    fail(Fault::Usage, "--member and --signature are for TFLite models, which {} is not", model.path);
  }
  ImportOptions options = model.import;
  if (!model.custom_operators.empty()) options.custom_operators = read_custom_operators(reader, model.custom_operators);
  if (!model.task.empty() && model.task != kNoTask)
    return import_for_task(model.task, model_folder(reader, model), options);
  Graph graph = import_without_task(reader, model, options);
  if (model.first_nodes) keep_first_nodes(graph, *model.first_nodes);
  return {.graph = std::move(graph)};
}

/// Options that no task takes show that the user wants the bare model.
TaskModel load_with_evident_task(const Reader& reader, ModelOptions model, const BundleOptions& options) {
  const bool is_bare = !options.states.empty() || !model.import.outputs.empty() || model.first_nodes;
  if (!model.task.empty() || is_bare || !is_model_folder(reader, model)) return load_with_task(reader, model);
  model.task = evident_task(model_folder(reader, model));
  try {
    return load_with_task(reader, model);
  } catch (const Error& error) {
    if (model.task.empty() || error.fault() != Fault::Model) throw;
    fail(Fault::Model, "{}\n  the folder's config chose --task {}; --task none gives the bare model", error.what(),
         model.task);
  }
}

}  // namespace

Graph load_model(const Reader& reader, const ModelOptions& model) { return load_with_task(reader, model).graph; }

Report compile(const Reader& reader, const ModelOptions& model, const BundleOptions& options, const Tools& tools,
               const Sink& sink) {
  options.on_stage("importing");
  auto [graph, states, task] = load_with_evident_task(reader, model, options);
  if (!task) states = state_pairs(graph, options.states);
  Provenance provenance = provenance_of(graph, options, states);
  if (task) provenance.task = task->name;
  if (!model.repository.empty()) provenance.source = text("hf:{}@{}", model.repository, model.commit);
  const bool has_half_state = std::ranges::all_of(states, [&inputs = graph.inputs](const StatePair& pair) {
    const auto input = std::ranges::find(inputs, pair.input, &Port::name);
    return input != inputs.end() && input->dtype == DType::Float16;
  });
  options.on_stage("optimizing");
  keep_state(graph, states);
  const BundleExtras extras{
      .package_name = options.package_name, .cache_lengths = cache_lengths(graph), .task = std::move(task)};
  optimize_and_dump(graph, options);
  options.on_stage("generating");
  const TargetOptions target{.precision = options.precision.value_or(Precision::Single),
                             .has_half_state = has_half_state,
                             .native_architecture = options.native_architecture,
                             .trial_tile = options.trial_tile};
  const Artifacts artifacts = generate(graph, {options.backends.begin(), options.backends.end()}, target, tools);
  if (tools.find_mistakes) check_user_code(artifacts, tools);
  options.on_stage("writing");
  Report report = write_bundle(sink, graph, artifacts, provenance, extras);
  if (options.emit_source) emit_sources(artifacts, options.emit_source);
  return report;
}

}  // namespace webkiln
