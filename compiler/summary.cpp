#include "compiler/summary.h"

#include <nlohmann/json.hpp>

#include "codegen/bundle/sizes.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

Json backend_json(const Reader& reader, ZlibSize zlib_size, const std::string& folder, const BackendReport& report) {
  const BackendArtifacts& backend = report.artifacts;
  const CodeSize code = code_size(reader, zlib_size, folder, report);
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

std::size_t kernel_count(const BackendArtifacts& backend) {
  std::set<std::string> kernels;
  for (const StepReport& step : backend.steps) kernels.insert(step.kernel);
  return kernels.size() - kernels.count("");
}

std::string describe_assumptions(const Provenance& provenance) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : provenance.typical) parts.push_back(text("{} = {}", name, value));
  if (provenance.has_computed_extents) parts.push_back(text("{} for each extent that a run computes", kTypicalExtent));
  return join(parts, ", ");
}

Json summary_json(const Reader& reader, ZlibSize zlib_size, const std::string& folder, const Report& report) {
  Json backends = Json::array();
  for (const BackendReport& backend : report.backends)
    backends.push_back(backend_json(reader, zlib_size, folder, backend));
  Json summary{{"inputs", report.inputs},
               {"outputs", report.outputs},
               {"typical", report.provenance.typical},
               {"assumptions", describe_assumptions(report.provenance)},
               {"weights", {{"bytes", report.weight_bytes}, {"fileCount", report.shards}}},
               {"backends", backends}};
  if (!report.provenance.task.empty()) summary["task"] = report.provenance.task;
  if (!report.provenance.source.empty()) summary["source"] = report.provenance.source;
  return summary;
}

}  // namespace webkiln
