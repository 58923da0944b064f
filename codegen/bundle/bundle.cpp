#include "codegen/bundle/bundle.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "codegen/bundle/describe.h"
#include "codegen/bundle/file_names.h"
#include "codegen/bundle/linked_modules.h"
#include "codegen/bundle/report_json.h"
#include "codegen/bundle/shards.h"
#include "codegen/kernel.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

/// Whether some object at any depth has this member.
bool has_member(const Json& json, const std::string& key, const Json& value) {
  if (!json.is_structured()) return false;
  if (json.contains(key) && json[key] == value) return true;
  return std::ranges::any_of(json, [&](const Json& part) { return has_member(part, key, value); });
}

Json descriptor_of(const BackendArtifacts& backend) {
  const auto found = std::ranges::find(backend.files, "descriptor", &GeneratedFile::role);
  expect(found != backend.files.end(), "a backend has no descriptor");
  return Json::parse(found->contents);
}

/// The pieces of the runtime that a backend needs, by role.
std::map<std::string, std::string> runtime_pieces(const BackendArtifacts& backend, const Json& descriptor,
                                                  const std::optional<Task>& task) {
  std::map<std::string, std::string> pieces{{"device", std::string(name_of(backend.backend))}};
  if (task && !task->webgpu_piece.empty() && backend.backend == Backend::WebGpu)
    pieces[task->webgpu_piece] = task->webgpu_piece;
  if (has_member(descriptor, "host", true)) pieces["host"] = "js";
  const auto needs_control = [](const Json& step) {
    return step["op"] != "dispatch" && step["op"] != "allocate" && step["op"] != "check";
  };
  for (const char* steps : {"init", "steps"}) {
    if (std::ranges::any_of(descriptor.at(steps), needs_control)) pieces["control"] = "control";
  }
  if (descriptor.contains("remember")) pieces["control"] = "control";
  if (has_member(descriptor, "op", "routine")) pieces["routines"] = "routines";
  for (const GeneratedFile& file : backend.files) {
    for (const std::string gpu : {"webgpu", "webgl"}) {
      if (file.role.starts_with(gpu)) pieces.insert({{"gpuOperators", "gpu-operators"}, {gpu, gpu}});
    }
  }
  if (backend.backend == Backend::Wasm || backend.backend == Backend::Native) {
    pieces["pool"] = "pool";
    pieces["thread"] = "thread";
  }
  return pieces;
}

/// A service worker has no threads, and Node alone has the native backend, so `import()` can fetch these pieces.
bool is_imported_on_demand(std::string_view piece) {
  return piece == "pool" || piece == "thread" || piece == "remote" || piece == "worker" || piece == "native";
}

/// The files that index.js may fetch. Adding one gives its entry in the manifest of `runtime/src/manifest.ts`.
///
/// A service worker cannot import a module when it turns out to need it. Every visitor pays for what index.js holds, so
/// that has only the `essential` modules, with which a model runs there. index.service-worker.js has all that can be of
/// use.
class Fetchables {
 public:
  explicit Fetchables(const Sink& sink) : sink_(sink) {}

  Json add(std::string_view plain_name, std::string_view contents) {
    const std::string name = name_by_content(plain_name, contents);
    if (std::ranges::find(names_, name) == names_.end()) sink_(names_.emplace_back(name), contents);
    if (name.ends_with(".js")) return {{"name", name}};
    return {{"name", name}, {"bytes", contents.size()}, {"hash", download_checksum(contents)}};
  }

  Json add_generated(const GeneratedFile& file, bool essential) {
    Json entry = add(file.name, file.contents);
    for (LinkedModules* linked : holders(essential)) {
      if (file.role == "kernels") linked->add_kernels(entry["name"], file.contents);
      if (file.role.starts_with("operator")) linked->add_operator(entry["name"]);
    }
    return entry;
  }

  Json add_runtime_piece(const std::string& piece, bool essential) {
    const std::string_view code = embedded_file(text("runtime/{}.js", piece));
    Json entry = add(text("runtime-{}.js", piece), code);
    if (is_imported_on_demand(piece)) return entry;
    for (LinkedModules* linked : holders(essential)) linked->add_piece(entry["name"], code);
    return entry;
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const LinkedModules& essential() const { return essential_; }
  [[nodiscard]] const LinkedModules& complete() const { return complete_; }

 private:
  std::vector<LinkedModules*> holders(bool essential) {
    return essential ? std::vector{&complete_, &essential_} : std::vector{&complete_};
  }

  const Sink& sink_;
  std::vector<std::string> names_;
  LinkedModules essential_;
  LinkedModules complete_;
};

std::string entry_script(const Json& manifest, const Fetchables& fetchables, const LinkedModules& linked) {
  std::vector<std::string> urls;
  for (const std::string& name : fetchables.names()) {
    urls.push_back(text(R"(  "{0}": new URL("./{0}?no-inline", import.meta.url),)", name));
  }
  return fill_template("templates/bundle/index.js", {{"runtime", as_function_body(embedded_file("runtime/core.js"))},
                                                     {"imports", linked.imports()},
                                                     {"linked", linked.members()},
                                                     {"manifest", inert_json(manifest)},
                                                     {"urls", join(urls, "\n")}});
}

std::string declaration(const PortReport& port, std::string_view type) {
  const std::string shape = inert_json(Json(port)["shape"]);
  std::vector<std::string> choices;
  for (const std::string& string : port.strings) choices.push_back(inert_json(string));
  const std::string elements = choices.empty() ? inert_json(name_of(port.dtype)) : join(choices, " | ");
  return text("  /** {} */\n  {}: {}<{}>;", shape, inert_json(port.name), type, elements);
}

std::string index_types(const Report& report, const std::optional<Task>& task) {
  std::vector<std::string> inputs;
  for (const PortReport& port : report.inputs) {
    const bool fixed = std::ranges::all_of(port.shape, [](const auto& extent) { return extent.index() == 0; });
    const bool single =
        fixed && std::ranges::all_of(port.shape, [](const auto& extent) { return std::get<0>(extent) == 1; });
    const std::string_view tensor = fixed ? "StaticInput" : "ShapedInput";
    inputs.push_back(declaration(port, !port.strings.empty() ? "StringInput" : single ? "ScalarInput" : tensor));
  }
  std::vector<std::string> outputs;
  std::set<std::string> declared;
  for (const PortReport& port : report.outputs) {
    if (declared.insert(port.name).second)
      outputs.push_back(declaration(port, !port.columns.empty()  ? "LabelledTensor"
                                          : port.strings.empty() ? "Tensor"
                                                                 : "StringTensor"));
  }
  std::string api(embedded_file("runtime/api.d.ts"));
  if (task) {
    // All that a task's types import is in the text before them.
    const std::string own(embedded_file(text("runtime/{}.d.ts", task->name)));
    const std::size_t import = own.find("\nimport ");
    api +=
        "\n" + (import == std::string::npos ? own : own.substr(0, import) + own.substr(own.find('\n', import + 1) + 1));
  }
  return fill_template("templates/bundle/index.d.ts", {{"inputs", join(inputs, "\n")},
                                                       {"methods", task ? " & TaskMethods" : ""},
                                                       {"outputs", join(outputs, "\n")},
                                                       {"api", api}});
}

std::string package_json(const std::string& name, std::set<std::string> files) {
  Json package = Json::parse(embedded_file("templates/bundle/package.json"));
  package["name"] = name;
  package["webkiln"]["format"] = kBundleFormat;
  files.insert("package.json");
  package["files"] = files;
  return package.dump(2) + "\n";
}

/// Adds the backend's files to the bundle and the backend to the report, and gives its part of the manifest.
Json add_backend(const BackendArtifacts& backend, const std::optional<Task>& task, bool essential,
                 Fetchables& fetchables, Report& report) {
  const Json descriptor = descriptor_of(backend);
  report.inputs = descriptor.at("inputs");
  report.outputs = descriptor.at("outputs");

  Json entries;
  for (const GeneratedFile& file : backend.files) entries[file.role] = fetchables.add_generated(file, essential);
  for (const auto& [role, piece] : runtime_pieces(backend, descriptor, task)) {
    entries[role] = fetchables.add_runtime_piece(piece, essential);
  }

  BackendReport& described = report.backends.emplace_back(BackendReport{.artifacts = backend});
  described.artifacts.files.clear();
  for (const auto& [role, entry] : entries.items()) {
    if (!fetchables.essential().is_pasted(entry["name"]))
      described.files.push_back({.role = role, .name = entry["name"]});
  }
  return entries;
}

/// Adds the task's files to the bundle, and to the report as files of every backend. Gives its part of the manifest.
Json add_task(const Task& task, Fetchables& fetchables, Report& report) {
  Json entry{{"piece", fetchables.add_runtime_piece(task.name, true)},
             {"files", Json::object()},
             {"settings", Json::parse(task.settings)}};
  for (const GeneratedFile& file : task.files) {
    const Json& added = entry["files"][file.role] = fetchables.add(file.name, file.contents);
    for (BackendReport& backend : report.backends) backend.files.push_back({.role = file.role, .name = added["name"]});
  }
  return entry;
}

}  // namespace

Report write_bundle(const Sink& sink, const Graph& graph, const Artifacts& artifacts, const Provenance& provenance,
                    const BundleExtras& extras) {
  expect(!artifacts.backends.empty(), "a bundle needs a backend");
  Report report{.provenance = provenance,
                .optimized = describe_nodes(graph),
                .weights = describe_weights(graph),
                .weight_bytes = artifacts.weight_bytes};
  Fetchables fetchables(sink);
  Json manifest{{"operations", artifacts.backends.front().operations}, {"weights", Json::array()}};
  for_each_shard(artifacts,
                 [&](std::string_view shard) { manifest["weights"].push_back(fetchables.add("weights.bin", shard)); });
  report.shards = static_cast<std::int64_t>(manifest["weights"].size());
  const auto runs_anywhere = [](const BackendArtifacts& it) {
    return it.backend == Backend::Wasm || it.backend == Backend::Js;
  };
  for (const BackendArtifacts& backend : artifacts.backends) {
    const bool essential = runs_anywhere(backend) || std::ranges::none_of(artifacts.backends, runs_anywhere);
    manifest["backends"][name_of(backend.backend)] = add_backend(backend, extras.task, essential, fetchables, report);
  }
  for (const char* piece : {"image", "paint", "remote", "worker"})
    manifest[piece] = fetchables.add_runtime_piece(piece, false);
  if (!extras.cache_lengths.empty()) manifest["cacheLengths"] = extras.cache_lengths;
  if (extras.task) manifest["task"] = add_task(*extras.task, fetchables, report);

  std::set<std::string> files(fetchables.names().begin(), fetchables.names().end());
  const auto write = [&](std::string_view name, std::string_view contents) {
    sink(*files.emplace(name).first, contents);
  };
  const std::string script = entry_script(manifest, fetchables, fetchables.essential());
  write("index.js", script);
  write("index.d.ts", index_types(report, extras.task));
  write("index.service-worker.js", entry_script(manifest, fetchables, fetchables.complete()));
  write("index.service-worker.d.ts", "export * from \"./index.js\";\n");
  write(kReportName, inert_json(report) + "\n");
  const std::string name =
      extras.package_name.empty() ? "webkiln-model-" + content_hash(script).substr(0, 8) : extras.package_name;
  sink("package.json", package_json(name, files));
  return report;
}

}  // namespace webkiln
