#include "cli/commands/weight_error.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/node.h"
#include "cli/option_values.h"
#include "cli/output.h"
#include "compiler/summary.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

/// Measuring takes up to about five times this: two bundles' activations, and copies of their inputs and outputs.
constexpr std::int64_t kMostActivationBytes = 500'000'000;

void require_affordable(const BackendArtifacts& artifacts, const Provenance& provenance) {
  if (artifacts.activation_bytes <= kMostActivationBytes) return;
  const std::string assumptions = describe_assumptions(provenance);
  fail(Fault::Usage,
       "a run{} needs {} for its activations, and the limit on made-up inputs is {}\n"
       "  pass {}--data FOLDER to measure on your own inputs, or --no-measure",
       assumptions.empty() ? "" : " at " + assumptions, describe_bytes(artifacts.activation_bytes),
       describe_bytes(kMostActivationBytes), assumptions.empty() ? "" : "a smaller --typical NAME=N, ");
}

/// JSON has null for an infinite error.
double figure_of(const Json& json) {
  return json.is_null() ? std::numeric_limits<double>::infinity() : json.get<double>();
}

}  // namespace

std::vector<WeightError> measure_weight_error(const CompileArguments& arguments, const Report& report) {
  // The bundle's own fastest CPU backend, where it has one, saves a compile and needs no browser.
  const auto on_cpu =
      std::ranges::find_if(report.backends, [](const auto& it) { return !is_gpu(it.artifacts.backend); });
  const bool has_cpu = on_cpu != report.backends.end();
  const std::string backend(name_of(has_cpu ? on_cpu->artifacts.backend : Backend::Js));

  // The user's own inputs have sizes of their own, and ask for the measuring.
  const bool makes_up_inputs = arguments.data.empty();
  if (makes_up_inputs && has_cpu) require_affordable(on_cpu->artifacts, report.provenance);

  const TemporaryFolder work;
  const auto build = [&](const std::string& weights, const std::string& precision, const std::string& name) {
    // With the same model options and states, the two bundles have the same inputs and outputs.
    const Report built = build_bundle({.model = arguments.build.model,
                                       .backends = {backend},
                                       .weights = weights,
                                       .precision = precision,
                                       .states = arguments.build.states},
                                      work.path(name));
    if (makes_up_inputs) require_affordable(built.backends.front().artifacts, built.provenance);
    return work.path(name);
  };
  const std::string shrunk =
      has_cpu ? arguments.folder : build(arguments.build.weights, arguments.build.precision, "shrunk");
  std::vector<std::string> words{"compare", "--backend", backend};
  if (!makes_up_inputs) words.insert(words.end(), {"--data", arguments.data});
  words.insert(words.end(), {"--", shrunk, build("", "", "original")});

  const Json reply = ask_node(words);
  std::vector<WeightError> errors;
  for (const Json& error : reply.at("errors")) {
    errors.push_back({.output = error.at("output"),
                      .largest = figure_of(error.at("largest")),
                      .relative_largest = figure_of(error.at("relativeLargest")),
                      .relative_rms = figure_of(error.at("relativeRms"))});
  }
  return errors;
}

}  // namespace webkiln
