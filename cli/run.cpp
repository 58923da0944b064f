#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/driver.h"
#include "cli/npy.h"
#include "cli/output.h"
#include "cli/test_data.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

/// Prefers Node, which starts faster than a browser and is surely there.
Task task_of(const TargetArguments& target, const Report& report) {
  const auto chosen = chosen_backends(report, target.backends);
  if (!target.backends.empty() && chosen.size() > 1) fail(Fault::Usage, "run takes one backend");
  Task task = task_for(target, *chosen.front());
  std::vector<Backend> on_cpu;
  for (const BackendReport* backend : chosen) {
    if (!is_gpu(backend->artifacts.backend)) on_cpu.push_back(backend->artifacts.backend);
  }
  if (!on_cpu.empty()) task.backends = on_cpu;
  return task;
}

/// A file name inside the folder, as near to the output's name as can be, and none that is `taken`.
std::string file_name_for(std::string name, std::set<std::string>& taken) {
  constexpr std::size_t kLongest = 200;
  const auto unsafe = [](char c) { return c == '/' || c == '\\' || std::iscntrl(static_cast<unsigned char>(c)) != 0; };
  std::ranges::replace_if(name, unsafe, '_');
  if (name.empty() || name.starts_with('.')) name.insert(0, "_");
  name = name.substr(0, kLongest);
  std::string file = name + ".npy";
  for (int copy = 2; !taken.insert(file).second; ++copy) file = text("{}-{}.npy", name, copy);
  return file;
}

/// JSON has no number for NaN or an infinity. JavaScript's Number and Python's float both read these words.
Json float_json(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

Json values_of(const Tensor& tensor, const PortReport& port, std::int64_t most) {
  Json values = Json::array();
  for (std::int64_t i = 0; i < std::min(most, tensor.size()); ++i) {
    if (!port.strings.empty()) {
      values.push_back(port.strings.at(tensor.integer_at(i)));
    } else if (is_float(tensor.dtype())) {
      values.push_back(float_json(tensor.float_at(i)));
    } else if (is_unsigned(tensor.dtype())) {
      values.push_back(static_cast<std::uint64_t>(tensor.integer_at(i)));
    } else {
      values.push_back(tensor.integer_at(i));
    }
  }
  return values;
}

std::string preview(const Tensor& tensor, const PortReport& port) {
  constexpr std::int64_t kShown = 10;
  std::vector<std::string> shown;
  for (const Json& value : values_of(tensor, port, kShown)) {
    shown.push_back(value.is_number_float() ? text("{:.6g}", value.get<double>())
                                            : replace_all(value.dump(), "\"", ""));
  }
  return join(shown, " ") + (tensor.size() > kShown ? " ..." : "");
}

}  // namespace

Verdict run_command(const RunArguments& arguments, Format format) {
  const Report report = read_report(DiskReader(), arguments.target.bundle);
  Task task = task_of(arguments.target, report);
  task.input_sets = {read_inputs(arguments.inputs, report.inputs)};
  require_all(task.input_sets[0], report.inputs);
  const TaskResult result = perform({task}).front();
  const Run& run = result.runs.front();
  if (!result.loaded) fail(Fault::Tool, "cannot load {}: {}", arguments.target.bundle, run.error);
  if (!run.error.empty()) fail(Fault::Usage, "{}", run.error);

  if (!arguments.folder.empty()) make_folder(arguments.folder);
  Json outputs = Json::array();
  std::vector<std::vector<std::string>> rows;
  std::set<std::string> taken;
  for (std::size_t i = 0; i < run.outputs.size(); ++i) {
    const std::string& name = run.outputs[i].name;
    const Tensor& data = run.outputs[i].data;
    const PortReport& port = report.outputs.at(i);
    Json& output = outputs.emplace_back(Json{{"name", name}, {"dtype", port.type_name()}, {"shape", data.shape()}});
    std::string shown = preview(data, port);
    if (!arguments.folder.empty()) {
      shown = (std::filesystem::path(arguments.folder) / file_name_for(name, taken)).string();
      write_file(shown, port.strings.empty()
                            ? to_npy(converted(data, port.dtype))
                            : to_npy(values_of(data, port, data.size()).get<std::vector<std::string>>(), data.shape()));
      output["file"] = shown;
    } else if (format == Format::Json) {
      output["data"] = values_of(data, port, data.size());
    }
    rows.push_back({name, text("{} {}", port.type_name(), describe_shape(data.shape())), shown});
  }
  if (format == Format::Json) {
    print_json({{"backend", result.backend}, {"outputs", outputs}});
  } else {
    print_line("Ran on " + result.backend);
    print_table(rows, "lll");
  }
  return Verdict::Done;
}

}  // namespace webkiln
