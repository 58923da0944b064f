#include "compiler/compile.h"

#include "codegen/bundle/bundle.h"
#include "compiler/check_user_code.h"
#include "compiler/first_nodes.h"
#include "compiler/provenance.h"
#include "compiler/state_pairs.h"
#include "passes/pipeline.h"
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

}  // namespace

Graph load_model(const Reader& reader, const ModelOptions& model) {
  ImportOptions options = model.import;
  if (!model.custom_operators.empty()) options.custom_operators = read_custom_operators(reader, model.custom_operators);
  Graph graph = is_tfjs_model(reader, model.path) ? import_tfjs(reader, model.path, options)
                                                  : import_onnx(reader, model.path, options);
  if (model.first_nodes) keep_first_nodes(graph, *model.first_nodes);
  return graph;
}

Report compile(const Reader& reader, const ModelOptions& model, const BundleOptions& options, const Tools& tools,
               const Sink& sink) {
  options.on_stage("importing");
  Graph graph = load_model(reader, model);
  const std::vector<StatePair> states = state_pairs(graph, options.states);
  const Provenance provenance = provenance_of(graph, options, states);
  options.on_stage("optimizing");
  keep_state(graph, states);
  optimize_and_dump(graph, options);
  options.on_stage("generating");
  const TargetOptions target{.precision = options.precision.value_or(Precision::Single),
                             .native_architecture = options.native_architecture};
  const Artifacts artifacts = generate(graph, {options.backends.begin(), options.backends.end()}, target, tools);
  if (tools.find_mistakes) check_user_code(artifacts, tools);
  options.on_stage("writing");
  Report report = write_bundle(sink, graph, artifacts, provenance, options.package_name);
  if (options.emit_source) emit_sources(artifacts, options.emit_source);
  return report;
}

}  // namespace webkiln
