#include "cli/build.h"

#include <algorithm>

#include "cli/model_source.h"
#include "cli/node.h"
#include "cli/option_values.h"
#include "cli/output.h"
#include "cli/tensor_files.h"
#include "compiler/tasks/tasks.h"
#include "host/files.h"
#include "host/kernel_compiler.h"
#include "host/operator_compiler.h"
#include "passes/pipeline.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

std::set<Backend> backends_to_build(const std::vector<std::string>& names) {
  const std::vector<Backend> backends = parse_backends(names);
  if (!backends.empty()) return {backends.begin(), backends.end()};
  return BundleOptions().backends;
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

std::optional<Precision> parse_precision(const std::string& word) {
  if (word.empty()) return std::nullopt;
  if (word == "f32") return Precision::Single;
  if (word == "f16") return Precision::Half;
  if (word == "int8") return Precision::Int8;
  fail(Fault::Usage, "--precision cannot be {}\n  choose from f32, f16 and int8", in_quotes(word));
}

Architecture parse_architecture(const std::string& word) {
  if (word.empty()) return Architecture::None;
  if (word == "x64") return Architecture::X64;
  if (word == "arm64") return Architecture::Arm64;
  fail(Fault::Usage, "--native-arch cannot be {}\n  choose from x64 and arm64", in_quotes(word));
}

/// Nothing, for no folder.
Sink files_in(const std::string& folder) {
  if (folder.empty()) return {};
  return [folder](const std::string& name, std::string_view contents) {
    make_folder(folder_of(path_in(folder, name)));
    write_file(path_in(folder, name), contents);
  };
}

/// A machine without Node or a browser can still compile.
std::vector<std::optional<Mistake>> find_mistakes_if_possible(const std::vector<const UserCode*>& code) {
  try {
    return find_mistakes(code);
  } catch (const Error& error) {
    if (error.fault() != Fault::Tool) throw;
    print_warning(text("the custom kernels were not checked: {}", error.what()));
    return {};
  }
}

std::optional<Tile> trial_tile(const std::vector<int>& at) {
  return at.empty() ? std::nullopt : std::optional(Tile{at[0], at[1], at[2], at[3], at[4], at[5], at[6]});
}

BundleOptions bundle_options(const BuildArguments& arguments) {
  return {.backends = backends_to_build(arguments.backends),
          .weight_storage = parse_weight_storage(arguments.weights),
          .precision = parse_precision(arguments.precision),
          .native_architecture = parse_architecture(
              arguments.native_architecture.empty() ? os::linux_processor() : arguments.native_architecture),
          .trial_tile = trial_tile(arguments.trial_tile),
          .states = arguments.states,
          .skipped_passes = skipped_passes(arguments.skipped_passes),
          .package_name = arguments.package_name,
          .dump_ir = files_in(arguments.ir_folder),
          .emit_source = files_in(arguments.source_folder),
          .on_stage = os::report_stage};
}

Tools machine_tools() {
  return {.build_kernels = build_kernels, .build_operator = build_operator, .find_mistakes = find_mistakes_if_possible};
}

}  // namespace

void require_valid(const BuildArguments& arguments) {
  if (!arguments.model.task.empty()) require_task(arguments.model.task);
  parse_backends(arguments.backends);
  parse_weight_storage(arguments.weights);
  parse_precision(arguments.precision);
  if (parse_architecture(arguments.native_architecture) != Architecture::None &&
      std::ranges::count(parse_backends(arguments.backends), Backend::Native) == 0) {
    fail(Fault::Usage, "--native-arch is for the native backend\n  add native to --backend");
  }
  skipped_passes(arguments.skipped_passes);
  if (arguments.package_name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-._@/") != std::string::npos) {
    fail(Fault::Usage, "npm does not take {} as a name\n  use lower-case letters, digits, - . and _",
         in_quotes(arguments.package_name));
  }
}

ModelOptions model_options(const ModelArguments& arguments) {
  return {.path = arguments.path,
          .task = arguments.task,
          .variant = arguments.variant,
          .tflite = arguments.tflite,
          .custom_operators = arguments.custom_operators,
          .import = {.shapes = parse_shapes(arguments.shapes),
                     .dims = parse_dims(arguments.dims),
                     .typical = parse_dims(arguments.typical, "--typical"),
                     .constants = read_tensors("--const", arguments.constants),
                     .outputs = arguments.outputs},
          .first_nodes = arguments.first_nodes};
}

Report build_bundle(const BuildArguments& arguments, BundleDestination& destination) {
  ModelOptions model = model_options(arguments.model);
  const std::unique_ptr<Reader> reader = open_source(model);
  BundleOptions options = bundle_options(arguments);
  // They wait for the bundle, whose folder they may be meant for.
  std::map<std::string, std::string> sources;
  const Sink write_source = options.emit_source;
  if (write_source) options.emit_source = [&](const std::string& name, std::string_view text) { sources[name] = text; };
  Report report = compile(*reader, model, options, machine_tools(), destination.sink());
  destination.install();
  for (const auto& [name, contents] : sources) write_source(name, contents);
  return report;
}

Report build_bundle(const BuildArguments& arguments, const std::string& folder) {
  BundleDestination destination(folder);
  return build_bundle(arguments, destination);
}

bool is_dump(const BuildArguments& arguments, const std::string& path) {
  if (arguments.ir_folder.empty()) return false;
  const std::string folder = canonical_path(arguments.ir_folder);
  if (folder_of(path) != folder) return lies_in(folder, path);
  const std::string name = file_name(path);
  return name.find_first_not_of("0123456789") == 2 && name[2] == '-' && name.ends_with(".txt");
}

}  // namespace webkiln
