#include "cli/commands/weight_error.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/node.h"
#include "cli/option_values.h"
#include "host/files.h"

namespace webkiln {

namespace {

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

  const TemporaryFolder work;
  const auto build = [&](const std::string& weights, const std::string& name) {
    // With the same model options and states, the two bundles have the same inputs and outputs.
    build_bundle(
        {.model = arguments.build.model, .backends = {backend}, .weights = weights, .states = arguments.build.states},
        work.path(name));
    return work.path(name);
  };
  const std::string shrunk = has_cpu ? arguments.folder : build(arguments.build.weights, "shrunk");
  std::vector<std::string> words{"compare", "--backend", backend};
  if (!arguments.data.empty()) words.insert(words.end(), {"--data", arguments.data});
  words.insert(words.end(), {"--", shrunk, build("", "original")});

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
