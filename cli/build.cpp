#include "cli/build.h"

#include <algorithm>

#include "cli/check_user_code.h"
#include "cli/output.h"
#include "cli/spelling.h"
#include "cli/state_pairs.h"
#include "cli/test_data.h"
#include "cli/tolerance.h"
#include "codegen/bundle/bundle.h"
#include "codegen/bundle/describe.h"
#include "passes/pipeline.h"
#include "transpiler/custom/custom_operators.h"
#include "transpiler/ir/print.h"
#include "transpiler/onnx/import.h"
#include "transpiler/support/error.h"
#include "transpiler/support/files.h"
#include "transpiler/support/process.h"
#include "transpiler/support/strings.h"
#include "transpiler/tfjs/import.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

/// In the order in which `load` prefers them, so that the order on the command line does not change the bundle.
std::vector<Backend> backends_to_build(const std::vector<std::string>& names) {
  std::vector<Backend> backends = parse_backends(names);
  std::ranges::sort(backends);
  if (!backends.empty()) return backends;
  if (find_program("em++")) return {Backend::WebGpu, Backend::WebGl, Backend::Wasm, Backend::Js};
  print_warning(
      "the wasm backend is left out, because Emscripten's em++ is not on PATH\n"
      "  get it with: conda install -c conda-forge emscripten");
  return {Backend::WebGpu, Backend::WebGl, Backend::Js};
}

std::set<std::string> skipped_passes(const std::vector<std::string>& names) {
  const std::vector<std::string> known = pass_names();
  if (std::ranges::count(names, "all") > 0) return {known.begin(), known.end()};
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    fail(Fault::Usage, "there is no pass {}\n  choose from all, {}", in_quotes(name), join(known, ", "));
  }
  return {names.begin(), names.end()};
}

Precision parse_precision(const std::string& word) {
  if (word.empty() || word == "f32") return Precision::Single;
  if (word == "f16") return Precision::Half;
  fail(Fault::Usage, "--precision cannot be {}\n  choose from f32 and f16", in_quotes(word));
}

Architecture parse_architecture(const std::string& word) {
  if (word.empty()) return Architecture::ThisMachine;
  if (word == "x64") return Architecture::X64;
  if (word == "arm64") return Architecture::Arm64;
  fail(Fault::Usage, "--native-arch cannot be {}\n  choose from x64 and arm64", in_quotes(word));
}

void write_sources(const Artifacts& artifacts, const fs::path& folder) {
  for (const BackendArtifacts& backend : artifacts.backends) {
    for (const GeneratedFile& source : backend.sources) {
      const fs::path path = folder / name_of(backend.backend) / source.name;
      make_folder(path.parent_path());
      write_file(path, source.contents);
    }
  }
}

}  // namespace

void require_valid(const BuildArguments& arguments) {
  parse_backends(arguments.backends);
  parse_weight_storage(arguments.weights);
  parse_precision(arguments.precision);
  if (parse_architecture(arguments.native_architecture) != Architecture::ThisMachine &&
      std::ranges::count(parse_backends(arguments.backends), Backend::Native) == 0) {
    fail(Fault::Usage, "--native-arch is for the native backend\n  add native to --backend");
  }
  skipped_passes(arguments.skipped_passes);
  if (arguments.package_name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._@/") != std::string::npos) {
    fail(Fault::Usage, "npm does not take {} as a name\n  use lower-case letters, digits, - . and _",
         in_quotes(arguments.package_name));
  }
}

Graph load_model(const ModelArguments& arguments) {
  ImportOptions options{.shapes = parse_shapes(arguments.shapes),
                        .dims = parse_dims(arguments.dims),
                        .typical = parse_dims(arguments.typical, "--typical"),
                        .outputs = arguments.outputs};
  for (const auto& [name, word] : parse_tensors("--const", arguments.constants)) {
    options.constants.emplace(name, read_tensor(word));
  }
  if (!arguments.custom_operators.empty()) {
    options.custom_operators = read_custom_operators(arguments.custom_operators);
  }
  return is_tfjs_model(arguments.path) ? import_tfjs(arguments.path, options) : import_onnx(arguments.path, options);
}

void build_bundle(Graph graph, const BuildArguments& arguments, Destination& destination) {
  Provenance provenance{.imported = describe_model(graph),
                        .weight_storage = arguments.weights,
                        .precision = arguments.precision,
                        .skipped_passes = skipped_passes(arguments.skipped_passes),
                        .float_bits = float_bits_of(graph),
                        .typical = typical_values(graph),
                        .has_computed_extents = has_computed_extents(graph)};
  const std::vector<StatePair> states = state_pairs(graph, arguments.states);
  for (const auto& [input, output] : states) provenance.states.push_back({.input = input, .output = output});
  keep_state(graph, states);
  PipelineOptions options{.skipped = provenance.skipped_passes,
                          .weight_storage = parse_weight_storage(arguments.weights)};
  int dumps = 0;
  if (!arguments.ir_folder.empty()) {
    make_folder(arguments.ir_folder);
    options.observe = [&](std::string_view pass, const Graph& state) {
      write_file(fs::path(arguments.ir_folder) / text("{:02}-{}.txt", dumps++, pass), to_string(state));
    };
    options.observe("import", graph);
  }
  optimize(graph, options);
  const std::vector<Backend> backends = backends_to_build(arguments.backends);
  const Artifacts artifacts = generate(graph, backends,
                                       {.precision = parse_precision(arguments.precision),
                                        .native_architecture = parse_architecture(arguments.native_architecture)});
  check_user_code(artifacts);
  write_bundle(destination, graph, artifacts, provenance, arguments.package_name);
  if (!arguments.source_folder.empty()) write_sources(artifacts, arguments.source_folder);
}

void build_bundle(Graph graph, const BuildArguments& arguments, const fs::path& folder) {
  Destination destination(folder);
  build_bundle(std::move(graph), arguments, destination);
}

bool is_dump(const BuildArguments& arguments, const fs::path& path) {
  if (arguments.ir_folder.empty()) return false;
  const fs::path folder = canonical_folder(arguments.ir_folder);
  if (path.parent_path() != folder) return std::ranges::mismatch(path, folder).in1 == path.end();
  const std::string name = path.filename().string();
  return name.find_first_not_of("0123456789") == 2 && name[2] == '-' && name.ends_with(".txt");
}

}  // namespace webkiln
