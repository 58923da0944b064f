#include "cli/summary.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "codegen/bundle/sizes.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

std::size_t kernel_count(const BackendArtifacts& backend) {
  std::set<std::string> kernels;
  for (const StepReport& step : backend.steps) kernels.insert(step.kernel);
  return kernels.size() - kernels.count("");
}

Json backend_json(const std::filesystem::path& folder, const BackendReport& report) {
  const BackendArtifacts& backend = report.artifacts;
  const CodeSize code = code_size(folder, report);
  Json files = Json::array();
  for (const FileSize& size : code.files) {
    files.push_back(
        {{"name", size.file.name}, {"role", size.file.role}, {"bytes", size.bytes}, {"gzipBytes", size.gzip_bytes}});
  }
  Json fallbacks = Json::array();
  for (const StepReport& step : backend.steps) {
    if (!step.fallback_reason.empty()) fallbacks.push_back({{"nodes", step.origins}, {"reason", step.fallback_reason}});
  }
  return {{"name", name_of(backend.backend)},
          {"codeBytes", code.bytes},
          {"codeGzipBytes", code.gzip_bytes},
          {"stepCount", backend.steps.size()},
          {"kernelCount", kernel_count(backend)},
          {"operations", backend.operations},
          {"activationBytes", backend.activation_bytes},
          {"peakLiveBytes", backend.peak_live_bytes},
          {"transfers", backend.transfers},
          {"cpuFallbacks", fallbacks},
          {"files", files}};
}

}  // namespace

std::vector<std::string> describe_fallbacks(const BackendArtifacts& backend) {
  std::vector<std::string> lines;
  std::set<std::string> seen;
  for (const StepReport& step : backend.steps) {
    if (step.fallback_reason.empty()) continue;
    const std::string line = text("{}: {}", describe_origins(step.origins, step.origins.size()), step.fallback_reason);
    if (seen.insert(line).second) lines.push_back(line);
  }
  return lines;
}

std::string describe_assumptions(const Provenance& provenance) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : provenance.typical) parts.push_back(text("{} = {}", name, value));
  if (provenance.has_computed_extents) parts.push_back(text("{} for each extent that a run computes", kTypicalExtent));
  return join(parts, ", ");
}

void print_summary(const std::filesystem::path& folder, const Report& report) {
  std::vector<std::vector<std::string>> ports;
  for (const PortReport& port : report.inputs) ports.push_back({"input", port.name, describe_type(port)});
  for (const PortReport& port : report.outputs) ports.push_back({"output", port.name, describe_type(port)});
  print_table(ports, "lll");
  print_line();

  std::vector<std::vector<std::string>> rows{{"backend", "code, gzipped", "steps", "kernels", "activations"}};
  for (const BackendReport& backend : report.backends) {
    const BackendArtifacts& artifacts = backend.artifacts;
    rows.push_back({std::string(name_of(artifacts.backend)), describe_bytes(code_size(folder, backend).gzip_bytes),
                    std::to_string(artifacts.steps.size()), std::to_string(kernel_count(artifacts)),
                    describe_bytes(artifacts.activation_bytes)});
  }
  print_table(rows, "lrrrr");
  if (const std::string assumed = describe_assumptions(report.provenance); !assumed.empty())
    print_line(text("\n  the tuning and the figures assume {} (see --typical)", assumed));
  print_line(text("\n  weights: {} in {}, shared by all backends", describe_bytes(report.weight_bytes),
                  counted(report.shards, "file")));

  for (const BackendReport& backend : report.backends) {
    const std::vector<std::string> fallbacks = describe_fallbacks(backend.artifacts);
    if (fallbacks.empty()) continue;
    print_line(text("\n  {} runs these on the CPU, with {}:", name_of(backend.artifacts.backend),
                    counted(backend.artifacts.transfers, "transfer")));
    for (const std::string& line : fallbacks) print_line("    " + line);
  }
}

Json summary_json(const std::filesystem::path& folder, const Report& report) {
  Json backends = Json::array();
  for (const BackendReport& backend : report.backends) backends.push_back(backend_json(folder, backend));
  return {{"inputs", report.inputs},
          {"outputs", report.outputs},
          {"typical", report.provenance.typical},
          {"assumptions", describe_assumptions(report.provenance)},
          {"weights", {{"bytes", report.weight_bytes}, {"fileCount", report.shards}}},
          {"backends", backends}};
}

}  // namespace webkiln
