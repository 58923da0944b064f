#include <nlohmann/json.hpp>
#include <sstream>

#include "transpiler/cli/commands.h"
#include "transpiler/cli/npy.h"
#include "transpiler/cli/output.h"
#include "transpiler/cli/spelling.h"
#include "transpiler/cli/test_data.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/files.h"
#include "transpiler/support/process.h"
#include "transpiler/tfjs/import.h"

namespace webkiln {

namespace {

/// The script exits with the code of a Fault, unless Python itself failed.
Fault fault_of(int status) {
  if (status == static_cast<int>(Fault::Usage)) return Fault::Usage;
  return status == static_cast<int>(Fault::Model) ? Fault::Model : Fault::Tool;
}

}  // namespace

Verdict record_command(const RecordArguments& arguments, Format format) {
  if (!std::filesystem::is_regular_file(arguments.model)) fail(Fault::Usage, "there is no file {}", arguments.model);
  if (is_tfjs_model(arguments.model)) {
    fail(Fault::Usage,
         "record runs ONNX Runtime, which cannot read the TensorFlow.js model {}\n"
         "  save TensorFlow.js's own tensors as input_N.npy and output_N.npy, which check also takes",
         arguments.model);
  }
  const auto python = find_program("python3");
  if (!python) fail(Fault::Tool, "record needs python3 on PATH, with the packages onnx and onnxruntime");

  const TemporaryFolder work;
  std::map<std::string, std::string> files;
  for (const auto& [name, path] : parse_files("--input", arguments.inputs)) {
    const auto copy = work.path() / text("{}.npy", files.size());
    const Tensor data = read_tensor_file(path).data;
    write_file(copy, to_npy(converted(data, compute_type(data.dtype()))));
    files[name] = copy.string();
  }
  const Json request{{"model", arguments.model},
                     {"folder", arguments.folder},
                     {"sets", arguments.sets},
                     {"files", files},
                     {"shapes", parse_shapes(arguments.shapes)},
                     {"dims", parse_dims(arguments.dims)}};
  const auto script = work.path() / "record.py";
  write_file(script, embedded_file("templates/tools/record.py"));
  const Outcome outcome = run_process({.program = *python, .arguments = {script.string(), inert_json(request)}});
  if (outcome.status != 0) {
    fail(fault_of(outcome.status), "{}", outcome.output.substr(0, outcome.output.find_last_not_of('\n') + 1));
  }

  constexpr std::string_view kPrefix = "recorded ";
  std::vector<std::string> sets;
  std::istringstream lines(outcome.output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(kPrefix)) continue;
    sets.push_back((std::filesystem::path(arguments.folder) / line.substr(kPrefix.size())).string());
    if (format == Format::Text) print_line("Recorded " + sets.back());
  }
  if (format == Format::Json) print_json({{"sets", sets}});
  return Verdict::Done;
}

}  // namespace webkiln
