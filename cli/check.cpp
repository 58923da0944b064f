#include <algorithm>
#include <cmath>

#include "cli/commands.h"
#include "cli/compare.h"
#include "cli/driver.h"
#include "cli/findings.h"
#include "cli/output.h"
#include "cli/recorded_state.h"
#include "cli/summary.h"
#include "cli/test_data.h"
#include "cli/tolerance.h"
#include "codegen/bundle/sizes.h"
#include "compiler/summary.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

using Backends = std::vector<const BackendReport*>;

/// The bundle does not know the values that --const gave it, so it can only point at a likely cause.
void mention_constants(const DataSet& set, const Provenance& provenance, std::vector<std::string>& details) {
  for (const auto& [name, data, strings] : set.other_inputs) {
    if (std::ranges::count(provenance.states, name, &StateReport::input) > 0) continue;
    details.push_back(text("the data has the input {}{}, which the bundle lacks: --const must give it the same value",
                           in_quotes(name), data.size() == 1 ? " = " + describe_element(data, 0) : ""));
  }
}

/// The first label that differs, where `actual` holds positions in the port's strings.
std::string wrong_label(const Tensor& actual, const NamedTensor& expected, const PortReport& port) {
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const std::string& given = port.strings.at(actual.integer_at(i));
    if (given != expected.strings[i])
      return text("label {} is {}, expected {}", i, in_quotes(given), in_quotes(expected.strings[i]));
  }
  return "";
}

Finding judge(const std::string& backend, const Run& run, const DataSet& set, const ToleranceArguments& chosen,
              const Report& report) {
  const Provenance& provenance = report.provenance;
  Finding finding{.backend = backend, .name = set.name};
  if (!run.error.empty()) {
    finding.details = {run.error};
    return finding;
  }
  double largest_error = 0;
  for (std::size_t i = 0; i < set.outputs.size(); ++i) {
    const Tensor& expected = set.outputs[i].data;
    const Comparison comparison =
        compare(run.outputs.at(i).data, expected, tolerance_for(expected, chosen, provenance.float_bits));
    largest_error = std::max(largest_error, comparison.largest_error);
    if (comparison.mismatch.empty()) continue;
    const bool has_labels = !set.outputs[i].strings.empty() && run.outputs[i].data.shape() == expected.shape();
    finding.details.push_back(
        text("output {}: {}", in_quotes(set.outputs[i].name),
             has_labels ? wrong_label(run.outputs[i].data, set.outputs[i], report.outputs[i]) : comparison.mismatch));
  }
  finding.largest_error = largest_error;
  finding.passed = finding.details.empty();
  if (finding.passed) {
    finding.details = {text("largest error {:.2g}", largest_error)};
  } else {
    mention_constants(set, provenance, finding.details);
  }
  return finding;
}

std::vector<Finding> check_values(const CheckArguments& arguments, const Report& report, const Backends& backends) {
  const std::vector<DataSet> sets = read_data_sets(arguments.data, report);
  std::vector<Task> tasks;
  const std::set<std::size_t> restarts = find_restarts(sets, report.provenance.states);
  for (const BackendReport* backend : backends) {
    tasks.emplace_back(task_for(arguments.target, *backend)).restarts = restarts;
  }
  for (const DataSet& set : sets) {
    if (set.outputs.empty()) fail(Fault::Usage, "{} has no output_0.pb to compare with", set.name);
    for (Task& task : tasks) task.input_sets.push_back(set.inputs);
  }

  std::vector<Finding> findings;
  const std::vector<TaskResult> results = perform(tasks);
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    // Locating takes several compiles, and a backend's other failures mostly have the same cause.
    bool locating = arguments.locate;
    for (std::size_t set = 0; set < sets.size(); ++set) {
      const Run& run = results[task].runs.at(set);
      Finding& finding =
          findings.emplace_back(judge(results[task].backend, run, sets[set], arguments.tolerance, report));
      if (!locating || finding.passed || !run.error.empty()) continue;
      finding.location = locate(arguments, report, *backends[task], sets[set], run.outputs);
      locating = false;
    }
  }
  return findings;
}

void check_budgets(const CheckArguments& arguments, const Report& report, const BackendReport& backend,
                   std::vector<Finding>& findings) {
  const Budgets& budgets = arguments.budgets;
  const std::string name(name_of(backend.artifacts.backend));
  const auto hold = [&](const char* what, std::int64_t bytes, std::int64_t most, const std::string& assumed = "") {
    const std::string detail = text("{} ({} bytes){}, and the budget is {}", describe_bytes(bytes), bytes,
                                    assumed.empty() ? "" : " for " + assumed, describe_bytes(most));
    findings.push_back({.backend = name, .name = what, .passed = bytes <= most, .details = {detail}});
  };
  const auto code = [&] { return code_size(DiskReader(), arguments.target.bundle, backend).gzip_bytes; };
  if (budgets.download) hold("download", code() + report.weight_bytes, *budgets.download);
  if (budgets.code) hold("code", code(), *budgets.code);
  if (budgets.memory)
    hold("memory", backend.artifacts.activation_bytes + report.weight_bytes, *budgets.memory,
         describe_assumptions(report.provenance));
  if (budgets.no_cpu_fallback) {
    std::vector<std::string> details = describe_fallbacks(backend.artifacts);
    const bool passed = details.empty();
    if (passed) details = {"none"};
    findings.push_back({.backend = name, .name = "cpu-fallback", .passed = passed, .details = details});
  }
}

}  // namespace

Verdict check_command(const CheckArguments& arguments, Format format) {
  for (const double bound : {arguments.tolerance.relative, arguments.tolerance.absolute.value_or(0)}) {
    if (!std::isfinite(bound) || bound < 0) fail(Fault::Usage, "--rtol and --atol must be 0 or more, not {}", bound);
  }
  const Report report = read_report(DiskReader(), arguments.target.bundle);
  const Backends backends = chosen_backends(report, arguments.target.backends);
  std::vector<Finding> findings;
  if (!arguments.data.empty()) findings = check_values(arguments, report, backends);
  for (const BackendReport* backend : backends) check_budgets(arguments, report, *backend, findings);
  if (findings.empty()) fail(Fault::Usage, "there is nothing to check\n  give --data FOLDER, or a budget");

  if (!arguments.junit.empty()) {
    make_folder(std::filesystem::absolute(arguments.junit).parent_path());
    write_file(arguments.junit, to_junit(findings, arguments.target.bundle));
  }
  print_findings(findings, format);
  return all_passed(findings) ? Verdict::Done : Verdict::CheckFailed;
}

}  // namespace webkiln
