#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/build.h"
#include "cli/commands/commands.h"
#include "cli/commands/summary.h"
#include "cli/option_values.h"
#include "cli/output.h"
#include "codegen/kernel.h"
#include "compiler/summary.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

/// A TensorFlow.js model may be given as its folder.
bool is_model(const std::string& path) {
  constexpr std::array kModelFiles{"model.json", "config.json", "genai_config.json", "tokenizer.json"};
  const auto has = [&](const char* name) { return exists(path_in(path, name)); };
  return !is_folder(path) || (std::ranges::any_of(kModelFiles, has) && !own_files(DiskReader(), path));
}

/// The report of a bundle, with only the backends that the user asked about.
Report read_chosen(const std::string& folder, const std::vector<std::string>& names) {
  Report report = read_report(DiskReader(), folder);
  std::vector<std::string> present;
  for (const BackendReport& backend : report.backends) present.emplace_back(name_of(backend.artifacts.backend));
  std::vector<BackendReport> chosen;
  for (const Backend backend : parse_backends(names)) {
    const auto found = std::ranges::find(present, name_of(backend));
    if (found == present.end()) {
      fail(Fault::Usage, "the bundle has no {0} backend, only {1}\n  compile it with --backend {0}", name_of(backend),
           join(present, ", "));
    }
    chosen.push_back(report.backends[found - present.begin()]);
  }
  if (!chosen.empty()) report.backends = chosen;
  return report;
}

std::map<std::string, int> count_kinds(const std::vector<NodeReport>& nodes) {
  std::map<std::string, int> counts;
  for (const NodeReport& node : nodes) {
    if (node.kind != "input" && node.kind != "output") ++counts[node.kind];
  }
  return counts;
}

void print_kinds(std::string_view stage, const std::vector<NodeReport>& nodes) {
  std::vector<std::string> parts;
  for (const auto& [kind, count] : count_kinds(nodes)) parts.push_back(text("{} {}", count, kind));
  print_line(text("  {}: {}", stage, parts.empty() ? "nothing" : join(parts, ", ")));
}

void print_steps(const BackendArtifacts& backend) {
  std::vector<std::vector<std::string>> rows{{"step", "kind", "on", "output", "alive", "nodes"}};
  for (const StepReport& step : backend.steps) {
    rows.push_back({std::to_string(rows.size() - 1), step.kind,
                    is_gpu(backend.backend) && step.fallback_reason.empty() ? "GPU" : "CPU", step.output,
                    describe_bytes(step.live_bytes), describe_origins(step.origins)});
  }
  print_line(text("\n{}", name_of(backend.backend)));
  print_table(rows, "rlllrl");
}

Json inspection_json(const std::string& folder, const Report& report) {
  Json json = summary_json(DiskReader(), os::zlib_size, folder, report);
  json["operatorCounts"] = count_kinds(report.provenance.imported);
  for (std::size_t i = 0; i < report.backends.size(); ++i) {
    Json& steps = json["backends"][i]["steps"] = Json::array();
    for (const StepReport& step : report.backends[i].artifacts.steps) {
      steps.push_back({{"kind", step.kind},
                       {"kernel", step.kernel},
                       {"nodes", step.origins},
                       {"output", step.output},
                       {"liveBytes", step.live_bytes}});
    }
  }
  return json;
}

void write_page(const InspectArguments& arguments, const std::string& folder, const Report& report) {
  const Json data{{"summary", summary_json(DiskReader(), os::zlib_size, folder, report)},
                  {"report", report},
                  {"title", file_name(canonical_path(arguments.build.model.path))}};
  make_folder(canonical_path(folder_of(arguments.html)));
  write_file(arguments.html, fill_template("templates/pages/page.html",
                                           {{"style", std::string(embedded_file("templates/pages/page.css"))},
                                            {"script", std::string(embedded_file("runtime/commands/pages/inspect.js"))},
                                            {"data", inert_json(data)}}));
}

}  // namespace

void inspect_command(const InspectArguments& arguments, Format format) {
  const BuildArguments& build = arguments.build;
  std::string folder = build.model.path;
  std::optional<TemporaryFolder> work;
  if (is_model(folder)) {
    require_valid(build);
    folder = work.emplace().path("bundle");
    build_bundle(build, folder);
  } else if (build != BuildArguments{.model = {.path = build.model.path}, .backends = build.backends}) {
    fail(Fault::Usage, "{} is compiled already, so of compile's options only --backend applies", folder);
  }
  const Report report = read_chosen(folder, build.backends);
  if (!arguments.html.empty()) write_page(arguments, folder, report);

  if (format == Format::Json) {
    print_json(inspection_json(folder, report));
    return;
  }
  print_line(build.model.path + "\n");
  print_summary(folder, report);
  print_line();
  print_kinds("operators", report.provenance.imported);
  print_kinds("after fusion", report.optimized);
  print_line(text("  arithmetic: {:.3g} GFLOP a run", report.backends.front().artifacts.operations / 1e9));
  for (const BackendReport& backend : report.backends) {
    if (arguments.steps) print_steps(backend.artifacts);
  }
  if (!arguments.html.empty()) print_line("\nWrote " + arguments.html);
}

}  // namespace webkiln
