#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "codegen/bundle/report.h"
#include "codegen/tools.h"
#include "transpiler/onnx/import.h"

// Runs bundles through `runtime/commands/`, in Node or in headless Chromium. `task.ts` there mirrors these types.

namespace webkiln {

/// Sizes for inputs that the driver makes up.
struct MadeUpSizes {
  std::map<std::string, std::vector<std::int64_t>> shapes;
  std::map<std::string, std::int64_t> dims;
};

struct Effort {
  double seconds = 0;
  std::optional<int> runs;
  bool profile = false;
};

struct Task {
  std::filesystem::path bundle;
  /// It runs on the first that loads. They are all CPU or all GPU backends.
  std::vector<Backend> backends;
  std::optional<int> threads;
  /// GPU backends always run in the browser.
  bool browser = false;
  std::vector<std::vector<NamedTensor>> input_sets;
  /// The sets before which the model forgets its state.
  std::set<std::size_t> restarts;
  std::optional<MadeUpSizes> sizes;
  std::optional<Effort> bench;
};

struct StepTime {
  int id = 0;
  double milliseconds = 0;
  double operations = 0;
};

struct Measurement {
  std::vector<PortReport> inputs;
  int runs = 0;
  double first_run_ms = 0;
  double median_ms = 0;
  double min_ms = 0;
  double p90_ms = 0;
  std::vector<StepTime> steps;
  std::optional<double> peak_gflops;
};

/// What came of one set of inputs: an error, outputs or a measurement.
struct Run {
  std::string error;
  std::vector<NamedTensor> outputs;
  Measurement measurement;
};

struct TaskResult {
  /// If the bundle did not load, every run has the reason as its error.
  bool loaded = false;
  std::string backend;
  /// Which wasm module or which GPU.
  std::string variant;
  int threads = 1;
  double load_ms = 0;
  std::vector<Run> runs;
};

bool is_gpu(Backend backend);

/// The backends that the user named, or all of them. One that the bundle lacks is a usage Error.
std::vector<const BackendReport*> chosen_backends(const Report& report, const std::vector<std::string>& names);

Task task_for(const TargetArguments& target, const BackendReport& report);

/// Uses one Node and at most one Chromium for all the tasks. If either is missing or dies, that is a tool Error.
std::vector<TaskResult> perform(const std::vector<Task>& tasks);

/// The first mistake in each. It needs Node, and Chromium for shaders, as `perform` does.
std::vector<std::optional<Mistake>> find_mistakes(const std::vector<const UserCode*>& code);

/// Turns this process into the server, on the first of `ports` that is free.
[[noreturn]] void become_server(const std::filesystem::path& folder, const std::vector<int>& ports, Format format);

}  // namespace webkiln
