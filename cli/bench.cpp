#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/driver.h"
#include "cli/output.h"
#include "cli/spelling.h"
#include "cli/test_data.h"
#include "host/disk_reader.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

using Rows = std::vector<std::vector<std::string>>;

MadeUpSizes sizes_of(const BenchArguments& arguments, const std::vector<PortReport>& inputs) {
  MadeUpSizes sizes{.shapes = parse_shapes(arguments.shapes), .dims = parse_dims(arguments.dims)};
  std::vector<std::string> described;
  for (const PortReport& port : inputs) described.push_back(text("{} {}", in_quotes(port.name), describe_type(port)));
  const auto reject = [&](std::string_view option, const std::string& name) {
    fail(Fault::Usage, "{} {} fits no input of the bundle\n  it has {}", option, in_quotes(name),
         join(described, ", "));
  };
  for (const auto& [name, shape] : sizes.shapes) {
    const auto port = std::ranges::find(inputs, name, &PortReport::name);
    const auto fits = [](std::int64_t extent, const auto& label) {
      return extent < 0 || label.index() == 1 || get<0>(label) == extent;
    };
    if (port == inputs.end() || !std::ranges::equal(shape, port->shape, fits)) reject("--shape", name);
  }
  for (const auto& [name, extent] : sizes.dims) {
    const std::variant<std::int64_t, std::string> label(name);
    const auto has_label = [&](const PortReport& port) { return std::ranges::count(port.shape, label) > 0; };
    if (std::ranges::none_of(inputs, has_label)) reject("--dim", name);
  }
  return sizes;
}

double gflops(const StepTime& step) { return step.milliseconds > 0 ? step.operations / step.milliseconds / 1e6 : 0; }

void add_time(StepTime& total, const StepTime& step) {
  total.milliseconds += step.milliseconds;
  total.operations += step.operations;
}

void print_profile(const Measurement& measurement, const BackendArtifacts& backend) {
  StepTime total;
  std::map<std::string, StepTime> by_kind;
  for (const StepTime& step : measurement.steps) {
    add_time(total, step);
    add_time(by_kind[backend.steps.at(step.id).kind], step);
  }
  const std::optional<double> peak = measurement.peak_gflops;
  Rows rows{{"step", "ms", "of run", "GFLOP/s", "of peak", "kind", "output", "nodes"}};
  const auto add_row = [&](const std::string& label, const StepTime& time, const std::vector<std::string>& rest) {
    rows.push_back({label, text("{:.3f}", time.milliseconds),
                    text("{:.1f}%", total.milliseconds > 0 ? 100 * time.milliseconds / total.milliseconds : 0),
                    text("{:.1f}", gflops(time)), peak ? text("{:.0f}%", 100 * gflops(time) / *peak) : "-"});
    rows.back().insert(rows.back().end(), rest.begin(), rest.end());
  };
  for (const StepTime& time : measurement.steps) {
    const StepReport& step = backend.steps.at(time.id);
    add_row(std::to_string(time.id), time, {step.kind, step.output, describe_origins(step.origins, 1)});
  }
  rows.emplace_back();
  for (const auto& [kind, time] : by_kind) add_row("all", time, {kind});
  add_row("total", total, {});
  print_line(text("\n{}{}", name_of(backend.backend),
                  peak ? text(", where a loop of only multiply-adds reaches {:.1f} GFLOP/s", *peak) : ""));
  print_table(rows, "rrrrrlll");
}

void print_times(const std::vector<TaskResult>& results) {
  Rows rows{{"backend", "median ms", "min", "p90", "runs", "load ms", "first run ms", "threads", "on"}};
  for (const TaskResult& result : results) {
    if (!result.runs.front().error.empty()) continue;
    const Measurement& it = result.runs.front().measurement;
    if (rows.size() == 1) {
      for (const PortReport& port : it.inputs)
        print_line(text("input {}: {}", in_quotes(port.name), describe_type(port)));
    }
    rows.push_back({result.backend, text("{:.3f}", it.median_ms), text("{:.3f}", it.min_ms), text("{:.3f}", it.p90_ms),
                    std::to_string(it.runs), text("{:.1f}", result.load_ms), text("{:.1f}", it.first_run_ms),
                    std::to_string(result.threads), result.variant});
  }
  print_line();
  print_table(rows, "lrrrrrrrl");
}

Json result_json(const TaskResult& result, const BackendArtifacts& backend) {
  const Run& run = result.runs.front();
  if (!run.error.empty()) return {{"backend", result.backend}, {"error", run.error}};
  const Measurement& it = run.measurement;
  Json json{{"backend", result.backend},    {"variant", result.variant}, {"threads", result.threads},
            {"inputs", it.inputs},          {"medianMs", it.median_ms},  {"minMs", it.min_ms},
            {"p90Ms", it.p90_ms},           {"runs", it.runs},           {"loadMs", result.load_ms},
            {"firstRunMs", it.first_run_ms}};
  if (it.peak_gflops) json["peakGflops"] = *it.peak_gflops;
  for (const StepTime& time : it.steps) {
    const StepReport& step = backend.steps.at(time.id);
    Json entry{{"step", time.id},       {"kind", step.kind},     {"kernel", step.kernel},
               {"output", step.output}, {"nodes", step.origins}, {"medianMs", time.milliseconds},
               {"gflops", gflops(time)}};
    if (it.peak_gflops) entry["shareOfPeak"] = gflops(time) / *it.peak_gflops;
    json["profile"].push_back(entry);
  }
  return json;
}

/// A backend that the user did not name may be unavailable here, so long as another works.
void report_failures(const std::vector<TaskResult>& results, bool named) {
  const bool any_worked = std::ranges::any_of(results, [](const auto& it) { return it.runs.front().error.empty(); });
  for (const TaskResult& result : results) {
    const std::string& error = result.runs.front().error;
    if (error.empty()) continue;
    if (!named && any_worked) {
      print_warning(text("{} is not timed: {}", result.backend, error));
    } else if (result.loaded) {
      fail(Fault::Usage, "{}: {}\n  choose inputs with --shape, --dim or --input", result.backend, error);
    } else {
      fail(Fault::Tool, "{}: {}", result.backend, error);
    }
  }
}

}  // namespace

Verdict bench_command(const BenchArguments& arguments, Format format) {
  const Report report = read_report(DiskReader(), arguments.target.bundle);
  const auto backends = chosen_backends(report, arguments.target.backends);
  const std::vector<NamedTensor> inputs = read_inputs(arguments.inputs, report.inputs);
  std::vector<Task> tasks;
  for (const BackendReport* backend : backends) {
    Task& task = tasks.emplace_back(task_for(arguments.target, *backend));
    task.input_sets = {inputs};
    task.sizes = sizes_of(arguments, report.inputs);
    task.bench = {.seconds = arguments.seconds, .runs = arguments.runs, .profile = arguments.profile};
  }
  const std::vector<TaskResult> results = perform(tasks);
  report_failures(results, !arguments.target.backends.empty());

  if (format == Format::Json) {
    Json json = Json::array();
    for (std::size_t i = 0; i < results.size(); ++i) json.push_back(result_json(results[i], backends[i]->artifacts));
    print_json({{"results", json}});
    return Verdict::Done;
  }
  print_times(results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Measurement& measurement = results[i].runs.front().measurement;
    if (!measurement.steps.empty()) print_profile(measurement, backends[i]->artifacts);
  }
  return Verdict::Done;
}

}  // namespace webkiln
