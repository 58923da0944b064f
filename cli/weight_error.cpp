#include "cli/weight_error.h"

#include <algorithm>
#include <cmath>

#include "cli/build.h"
#include "cli/compare.h"
#include "cli/driver.h"
#include "cli/test_data.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

double relative_rms(const Tensor& actual, const Tensor& expected) {
  double noise = 0;
  double signal = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected.float_at(i);
    if (!std::isfinite(wanted)) continue;
    noise += std::pow(actual.float_at(i) - wanted, 2);
    signal += wanted * wanted;
  }
  return std::sqrt(ratio(noise, signal));
}

void widen(WeightError& error, const Tensor& actual, const Tensor& expected) {
  const double largest = compare(actual, expected, {}).largest_error;
  error.largest = std::max(error.largest, largest);
  error.relative_largest = std::max(error.relative_largest, ratio(largest, largest_magnitude(expected)));
  error.relative_rms = std::max(error.relative_rms, std::isfinite(largest) ? relative_rms(actual, expected) : largest);
}

}  // namespace

std::vector<WeightError> measure_weight_error(const CompileArguments& arguments, const Report& report) {
  Task shrunk{.bundle = arguments.folder, .backends = {Backend::Js}};
  if (arguments.data.empty()) {
    shrunk.input_sets.emplace_back();
    shrunk.sizes.emplace();
  } else {
    for (const DataSet& set : read_data_sets(arguments.data, report)) shrunk.input_sets.push_back(set.inputs);
  }

  const TemporaryFolder work;
  const auto build = [&](const std::string& weights, const std::string& name) {
    BuildArguments options{.model = arguments.build.model,
                           .backends = {std::string(name_of(shrunk.backends.front()))},
                           .weights = weights};
    // The two bundles must have the same inputs and outputs.
    options.states = arguments.build.states;
    build_bundle(options, work.path() / name);
    return work.path() / name;
  };
  // The bundle's own fastest CPU backend, where it has one, saves a compile and needs no browser.
  const auto on_cpu =
      std::ranges::find_if(report.backends, [](const auto& it) { return !is_gpu(it.artifacts.backend); });
  if (on_cpu == report.backends.end()) {
    shrunk.bundle = build(arguments.build.weights, "shrunk");
  } else {
    shrunk.backends = {on_cpu->artifacts.backend};
  }
  Task original = shrunk;
  original.bundle = build("", "original");

  const std::vector<TaskResult> results = perform({shrunk, original});
  std::vector<WeightError> errors;
  for (const PortReport& port : report.outputs) errors.push_back({.output = port.name});
  for (std::size_t set = 0; set < shrunk.input_sets.size(); ++set) {
    const Run& actual = results[0].runs[set];
    const Run& expected = results[1].runs[set];
    for (const Run* run : {&expected, &actual}) {
      if (!run->error.empty()) fail(Fault::Usage, "{}", run->error);
    }
    for (std::size_t i = 0; i < errors.size(); ++i) widen(errors[i], actual.outputs[i].data, expected.outputs[i].data);
  }
  return errors;
}

}  // namespace webkiln
