#include "codegen/bundle/report.h"

#include <nlohmann/json.hpp>

#include "codegen/bundle/file_names.h"
#include "codegen/bundle/report_json.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

template <typename Enum>
Enum enumerator_named(std::string_view name, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
  }
  fail(Fault::Usage, "the bundle names a type or a backend that this webkiln does not know: {}", comment_safe(name));
}

/// The library casts a float to an integer member unchecked, and only "operations" is no integer.
bool has_stray_float(const Json& root) {
  for (std::vector<const Json*> open{&root}; !open.empty();) {
    const Json& parent = *open.back();
    open.pop_back();
    for (const auto& [key, value] : parent.items()) {
      if (value.is_structured()) open.push_back(&value);
      if (value.is_number_float() && key != "operations") return true;
    }
  }
  return false;
}

bool is_generated_name(const std::string& name) {
  if (name == "index.js" || name == "index.d.ts" || name == "package.json" || name == kReportName) return true;
  if (name == "index.service-worker.js" || name == "index.service-worker.d.ts") return true;
  const std::string stem = name.substr(0, name.rfind('.'));
  const std::string hash = stem.substr(std::min(stem.rfind('.'), stem.size()));
  return hash.size() == 1 + kNameDigits && hash.find_first_not_of("0123456789abcdef", 1) == std::string::npos;
}

}  // namespace

DType dtype_named(std::string_view name) { return enumerator_named(name, DType::UInt4); }

void to_json(Json& json, Backend backend) { json = name_of(backend); }
void from_json(const Json& json, Backend& backend) { backend = enumerator_named(json.get<std::string>(), Backend::Js); }

void to_json(Json& json, const Origin& origin) { json = {{"name", origin.name}, {"op", origin.op_type}}; }
void from_json(const Json& json, Origin& origin) { origin = {.name = json.at("name"), .op_type = json.at("op")}; }

void to_json(Json& json, const PortReport& port) {
  json = {{"name", port.name}, {"dtype", port.type_name()}, {"shape", Json::array()}};
  if (!port.strings.empty()) json["strings"] = port.strings;
  for (const auto& label : port.columns) std::visit([&](const auto& key) { json["columns"].push_back(key); }, label);
  for (const auto& extent : port.shape) std::visit([&](const auto& label) { json["shape"].push_back(label); }, extent);
}

void from_json(const Json& json, PortReport& port) {
  port = {.name = json.at("name"), .strings = json.value("strings", std::vector<std::string>())};
  port.dtype = port.strings.empty() ? dtype_named(json.at("dtype").get<std::string>()) : DType::Int64;
  const auto read_all = [](const Json& list, auto& into) {
    for (const Json& entry : list) {
      if (entry.is_string()) {
        into.emplace_back(entry.get<std::string>());
      } else {
        into.emplace_back(entry.get<std::int64_t>());
      }
    }
  };
  read_all(json.at(json.contains("labels") ? "labels" : "shape"), port.shape);
  read_all(json.value("columns", Json::array()), port.columns);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeReport, kind, origins, output, reads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightReport, reader, type, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileReport, role, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GeneratedFile, name, contents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StepReport, kind, kernel, origins, output, fallback_reason, live_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendArtifacts, backend, sources, steps, transfers, activation_bytes,
                                   peak_live_bytes, operations)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendReport, artifacts, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StateReport, input, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Provenance, imported, weight_storage, precision, skipped_passes, states,
                                                float_bits, typical, has_computed_extents, task, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, provenance, inputs, outputs, optimized, weights, weight_bytes, shards,
                                   backends)

void to_json(Json& json, const Report& report) { to_json<Json>(json, report); }

std::string inert_json(const Json& json) {
  const std::string line = json.dump(-1, ' ', true, Json::error_handler_t::replace);
  return replace_all(replace_all(line, "<", "\\u003c"), "*/", "*\\/");
}

Report read_report(const Reader& reader, const std::string& folder) {
  if (folder.empty() || !reader.real_path(folder))
    fail(Fault::Usage, "there is no bundle at {}: no such folder", folder);
  if (!own_files(reader, folder)) {
    fail(Fault::Usage, "{} is not a bundle\n  make one with: webkiln compile MODEL -o FOLDER", folder);
  }
  const std::string path = path_in(folder, kReportName);
  try {
    const Json json = Json::parse(reader.open(path)->contents());
    Report report = has_stray_float(json) ? Report() : json.get<Report>();
    if (!report.backends.empty()) return report;
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  fail(Fault::Usage, "{} is damaged\n  compile the model again", path);
}

std::optional<std::set<std::string>> own_files(const Reader& reader, const std::string& folder) {
  const std::string path = path_in(folder, "package.json");
  if (!reader.is_file(path)) return std::nullopt;
  try {
    const Json package = Json::parse(reader.open(path)->contents());
    const Json& format = package.at("webkiln").at("format");
    if (!format.is_number_unsigned()) return std::nullopt;
    if (format.get<std::uint64_t>() > kBundleFormat) {
      fail(Fault::Usage,
           "{} is a bundle of format {}, from a later webkiln; this one reads up to format {}\n"
           "  upgrade webkiln, or compile the model to a new folder",
           folder, format.dump(), kBundleFormat);
    }
    auto names = package.at("files").get<std::set<std::string>>();
    // Whoever publishes the package may have listed files of their own.
    std::erase_if(names, [](const std::string& name) { return !is_generated_name(name); });
    return names;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace webkiln
