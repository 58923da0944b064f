#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/commands/commands.h"
#include "cli/commands/summary.h"
#include "cli/commands/weight_error.h"
#include "cli/output.h"
#include "compiler/summary.h"
#include "host/destination.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

/// The options that make the bundle's results differ from the model's, as "int8 weights", or nothing.
std::string describe_rounding(const BuildArguments& build) {
  std::vector<std::string> parts;
  if (!build.weights.empty() && build.weights != "f32") parts.push_back(build.weights + " weights");
  if (build.precision == "int8") parts.emplace_back("int8 arithmetic");
  return join(parts, " and ");
}

/// The bundle is already written, so failing to measure it fails the command only if the user gave data to measure on.
std::vector<WeightError> weight_errors(const CompileArguments& arguments, const Report& report) {
  try {
    return measure_weight_error(arguments, report);
  } catch (const Error& error) {
    if (!arguments.data.empty() || error.fault() == Fault::Internal) throw;
    print_warning(text("cannot measure the error from {}: {}", describe_rounding(arguments.build), error.what()));
    return {};
  }
}

void print_weight_errors(const std::vector<WeightError>& errors, const CompileArguments& arguments) {
  print_line(text("\n  error from {}, on {}:", describe_rounding(arguments.build),
                  arguments.data.empty() ? "made-up inputs (give yours with --data)" : arguments.data));
  std::vector<std::vector<std::string>> rows{{"  output", "largest error", "of the largest value", "relative RMS"}};
  for (const WeightError& error : errors) {
    rows.push_back({"  " + error.output, text("{:.3g}", error.largest), text("{:.3g}%", 100 * error.relative_largest),
                    text("{:.3g}%", 100 * error.relative_rms)});
  }
  print_table(rows, "lrrr");
}

}  // namespace

void compile_command(const CompileArguments& arguments, Format format) {
  require_valid(arguments.build);
  if (!arguments.data.empty() && arguments.build.weights.empty() && arguments.build.precision != "int8") {
    fail(Fault::Usage, "--data requires --weights or --precision int8");
  }
  BundleDestination destination(arguments.folder, [&](const auto& path) { return is_dump(arguments.build, path); });
  if (!arguments.data.empty() && !is_folder(arguments.data)) {
    fail(Fault::Usage, "--data names {}, which is no folder", arguments.data);
  }
  const Report report = build_bundle(arguments.build, destination);
  const bool measures = !arguments.skips_measuring && !describe_rounding(arguments.build).empty();
  const std::vector<WeightError> errors = measures ? weight_errors(arguments, report) : std::vector<WeightError>();

  if (format == Format::Text) {
    print_line(text("Compiled {} to {}\n", arguments.build.model.path, arguments.folder));
    print_summary(arguments.folder, report);
    if (!errors.empty()) print_weight_errors(errors, arguments);
    return;
  }
  Json json{{"bundle", arguments.folder}};
  json.update(summary_json(DiskReader(), os::zlib_size, arguments.folder, report));
  for (const WeightError& error : errors) {
    json["weights"]["errors"].push_back({{"output", error.output},
                                         {"largest", error.largest},
                                         {"relativeLargest", error.relative_largest},
                                         {"relativeRms", error.relative_rms}});
  }
  print_json(json);
}

}  // namespace webkiln
