#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/summary.h"
#include "cli/weight_error.h"
#include "codegen/bundle/destination.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

/// The bundle is already written, so failing to measure it fails the command only if the user gave data to measure on.
std::vector<WeightError> weight_errors(const Graph& model, const CompileArguments& arguments, const Report& report) {
  try {
    return measure_weight_error(model, arguments, report);
  } catch (const Error& error) {
    if (!arguments.data.empty() || error.fault() == Fault::Internal) throw;
    print_warning(text("cannot measure the error that --weights causes: {}", error.what()));
    return {};
  }
}

void print_weight_errors(const std::vector<WeightError>& errors, const CompileArguments& arguments) {
  print_line(text("\n  error from {} weights, on {}:", arguments.build.weights,
                  arguments.data.empty() ? "made-up inputs (give yours with --data)" : arguments.data));
  std::vector<std::vector<std::string>> rows{{"  output", "largest error", "of the largest value", "relative RMS"}};
  for (const WeightError& error : errors) {
    rows.push_back({"  " + error.output, text("{:.3g}", error.largest), text("{:.3g}%", 100 * error.relative_largest),
                    text("{:.3g}%", 100 * error.relative_rms)});
  }
  print_table(rows, "lrrr");
}

}  // namespace

Verdict compile_command(const CompileArguments& arguments, Format format) {
  require_valid(arguments.build);
  Destination destination(arguments.folder, [&](const auto& path) { return is_dump(arguments.build, path); });
  if (!arguments.data.empty() && !std::filesystem::is_directory(arguments.data)) {
    fail(Fault::Usage, "--data names {}, which is no folder", arguments.data);
  }
  Graph model = load_model(arguments.build.model);
  // A copy keeps the model's own weights in memory, so only measuring makes one.
  const bool shrinks = !arguments.build.weights.empty() && arguments.build.weights != "f32";
  const std::optional<Graph> original = shrinks ? std::optional(model) : std::nullopt;
  build_bundle(std::move(model), arguments.build, destination);
  const Report report = read_report(arguments.folder);
  const std::vector<WeightError> errors =
      original ? weight_errors(*original, arguments, report) : std::vector<WeightError>();

  if (format == Format::Text) {
    print_line(text("Compiled {} to {}\n", arguments.build.model.path, arguments.folder));
    print_summary(arguments.folder, report);
    if (!errors.empty()) print_weight_errors(errors, arguments);
    return Verdict::Done;
  }
  Json json{{"bundle", arguments.folder}};
  json.update(summary_json(arguments.folder, report));
  for (const WeightError& error : errors) {
    json["weights"]["errors"].push_back({{"output", error.output},
                                         {"largest", error.largest},
                                         {"relativeLargest", error.relative_largest},
                                         {"relativeRms", error.relative_rms}});
  }
  print_json(json);
  return Verdict::Done;
}

}  // namespace webkiln
