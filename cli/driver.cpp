#include "cli/driver.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "cli/page.h"
#include "cli/spelling.h"
#include "codegen/bundle/package_file.h"
#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

/// A message in the form of `runtime/commands/wire.ts`.
class Job {
 public:
  Json add(const NamedTensor& tensor) {
    const auto bytes = tensor.data.bytes();
    contents_.append(tensor.data.elements<char>().data(), bytes.size());
    length_ += bytes.size();
    return {{"name", tensor.name},
            {"dtype", name_of(tensor.data.dtype())},
            {"shape", tensor.data.shape()},
            {"bytes", {{"span", {length_ - bytes.size(), bytes.size()}}}}};
  }

  /// Unpacks the driver and the job into `folder`, and gives the command that starts them.
  [[nodiscard]] Command prepare(const fs::path& folder, const std::string& kind, const Json& message) const {
    const auto node = find_program("node");
    if (!node)
      fail(Fault::Tool, "Node.js is not on PATH, and webkiln runs bundles with it\n  install Node 22 or later");
    write_file(folder / "main.mjs", embedded_file("runtime/commands/main.js"));
    write_file(folder / "page.js", embedded_file("runtime/commands/pages/task.js"));
    write_file(folder / "job", inert_json(message) + "\n" + contents_);
    return {.program = *node, .arguments = {(folder / "main.mjs").string(), kind, folder.string()}};
  }

 private:
  std::string contents_;
  std::size_t length_ = 0;
};

template <typename Value>
Json entries_of(const std::map<std::string, Value>& map) {
  Json entries = Json::array();
  for (const auto& [name, value] : map) entries.push_back(Json::array({name, value}));
  return entries;
}

Json encode(const Task& task, Job& job) {
  Json json{{"folder", fs::absolute(task.bundle).string()},
            {"inBrowser", task.browser || is_gpu(task.backends.front())},
            {"inputSets", Json::array()},
            {"restarts", task.restarts}};
  for (const Backend backend : task.backends) json["backend"].push_back(name_of(backend));
  // Only a backend that is demanded by name accepts a software GPU.
  if (task.backends.size() == 1) json["backend"] = name_of(task.backends.front());
  for (const auto& inputs : task.input_sets) {
    Json& set = json["inputSets"].emplace_back(Json::array());
    for (const NamedTensor& input : inputs) set.push_back(job.add(input));
  }
  if (task.threads) json["threads"] = *task.threads;
  if (task.sizes) json["sizes"] = {{"shapes", entries_of(task.sizes->shapes)}, {"dims", entries_of(task.sizes->dims)}};
  if (task.bench) json["bench"] = {{"seconds", task.bench->seconds}, {"profile", task.bench->profile}};
  if (task.bench && task.bench->runs) json["bench"]["runs"] = *task.bench->runs;
  return json;
}

NamedTensor decode_tensor(const Json& json, std::string_view contents) {
  const Tensor data(compute_type(dtype_named(json.at("dtype").get<std::string>())), json.at("shape"));
  const Json& span = json.at("bytes").at("span");
  const auto bytes = std::as_bytes(std::span(contents.substr(span.at(0), span.at(1))));
  expect(bytes.size() == data.bytes().size(), "an output's length does not fit its shape");
  std::ranges::copy(bytes, data.bytes().begin());
  return {.name = json.at("name"), .data = data};
}

Measurement decode_measurement(const Json& json) {
  Measurement measurement{.inputs = json.at("inputs"),
                          .runs = json.at("runs"),
                          .first_run_ms = json.at("firstRunMs"),
                          .median_ms = json.at("medianMs"),
                          .min_ms = json.at("minMs"),
                          .p90_ms = json.at("p90Ms")};
  for (const Json& step : json.value("steps", Json::array())) {
    measurement.steps.push_back(
        {.id = step.at("id"), .milliseconds = step.at("milliseconds"), .operations = step.at("operations")});
  }
  if (json.contains("peakGflops")) measurement.peak_gflops = json["peakGflops"].get<double>();
  return measurement;
}

TaskResult decode(const Json& json, const Task& task, std::string_view contents) {
  if (json.contains("error")) {
    return {.backend = std::string(name_of(task.backends.front())),
            .runs = std::vector<Run>(task.input_sets.size(), {.error = json["error"]})};
  }
  TaskResult result{.loaded = true,
                    .backend = json.at("backend"),
                    .variant = json.value("variant", ""),
                    .threads = json.at("threads"),
                    .load_ms = json.at("loadMs")};
  for (const Json& entry : json.at("runs")) {
    Run& run = result.runs.emplace_back(Run{.error = entry.value("error", "")});
    for (const Json& output : entry.value("outputs", Json::array()))
      run.outputs.push_back(decode_tensor(output, contents));
    if (entry.contains("measurement")) run.measurement = decode_measurement(entry["measurement"]);
  }
  return result;
}

struct Reply {
  Json outcomes;
  /// The bytes that tensors refer to.
  std::string contents;
};

Reply exchange(const Job& job, const std::string& kind, const Json& message) {
  const TemporaryFolder folder;
  const Outcome outcome = run_process(job.prepare(folder.path(), kind, message));
  if (outcome.status != 0 || !fs::exists(folder.path() / "reply")) {
    fail(Fault::Tool, "Node stopped with status {}\n{}", outcome.status, outcome.output);
  }
  if (!outcome.output.empty()) print_warning(outcome.output.substr(0, outcome.output.find_last_not_of('\n') + 1));

  std::string packed = read_file(folder.path() / "reply");
  const std::size_t start = packed.find('\n') + 1;
  const Json reply = Json::parse(packed.substr(0, start));
  if (reply.contains("error")) fail(Fault::Tool, "{}", reply["error"].get<std::string>());
  packed.erase(0, start);
  return {.outcomes = reply.at("outcomes"), .contents = std::move(packed)};
}

}  // namespace

bool is_gpu(Backend backend) { return backend == Backend::WebGpu || backend == Backend::WebGl; }

std::vector<const BackendReport*> chosen_backends(const Report& report, const std::vector<std::string>& names) {
  std::vector<const BackendReport*> all;
  std::vector<std::string> all_names;
  for (const BackendReport& backend : report.backends) {
    all.push_back(&backend);
    all_names.emplace_back(name_of(backend.artifacts.backend));
  }
  std::vector<const BackendReport*> chosen;
  for (const Backend backend : parse_backends(names)) {
    const auto found = std::ranges::find(all_names, name_of(backend));
    if (found == all_names.end()) {
      fail(Fault::Usage, "the bundle has no {0} backend, only {1}\n  compile it with --backend {0}", name_of(backend),
           join(all_names, ", "));
    }
    chosen.push_back(all[found - all_names.begin()]);
  }
  return chosen.empty() ? all : chosen;
}

Task task_for(const TargetArguments& target, const BackendReport& report) {
  // Node has no GPU for a custom operator that has only shaders. The role of its descriptor is a GPU backend's name and
  // a number, in the bundles of every release.
  const bool needs_gpu = std::ranges::any_of(report.files, [](const FileReport& file) {
    return file.role.starts_with("webgpu") || file.role.starts_with("webgl");
  });
  const Backend backend = report.artifacts.backend;
  return {.bundle = target.bundle,
          .backends = {backend},
          .threads = target.threads,
          .browser = (target.browser || needs_gpu) && backend != Backend::Native};
}

std::vector<TaskResult> perform(const std::vector<Task>& tasks) {
  Job job;
  Json message = Json::array();
  for (const Task& task : tasks) message.push_back(encode(task, job));
  const Reply reply = exchange(job, "tasks", message);
  std::vector<TaskResult> results;
  for (const Task& task : tasks) {
    results.push_back(decode(reply.outcomes.at(results.size()), task, reply.contents));
  }
  return results;
}

std::vector<std::optional<Mistake>> find_mistakes(const std::vector<const UserCode*>& code) {
  Json message = Json::array();
  for (const UserCode* each : code) {
    const char* shader_language = each->language == Language::Wgsl ? "wgsl" : "glsl";
    message.push_back(
        {{"language", each->language == Language::JavaScript ? "js" : shader_language}, {"source", each->whole}});
  }
  const Reply reply = exchange({}, "mistakes", message);
  std::vector<std::optional<Mistake>> mistakes;
  for (const Json& found : reply.outcomes) {
    mistakes.emplace_back();
    if (!found.is_null()) mistakes.back() = {.line = found.at("line"), .message = found.at("message")};
  }
  return mistakes;
}

void become_server(const fs::path& folder, const std::vector<int>& ports, Format format) {
  const Json message{{"folder", folder.string()},
                     {"ports", ports},
                     {"json", format == Format::Json},
                     {"page", render_page("serve", folder, Json::object())}};
  const TemporaryFolder work;
  replace_process(Job().prepare(work.path(), "serve", message));
}

}  // namespace webkiln
