#include "cli/commands/summary.h"

#include "cli/output.h"
#include "codegen/bundle/sizes.h"
#include "compiler/summary.h"
#include "host/disk_reader.h"
#include "host/system.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

/// A line for each step that the backend leaves to the CPU: the nodes, and why.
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

}  // namespace

void print_summary(const std::string& folder, const Report& report) {
  std::vector<std::vector<std::string>> ports;
  for (const PortReport& port : report.inputs) ports.push_back({"input", port.name, describe_type(port)});
  for (const PortReport& port : report.outputs) ports.push_back({"output", port.name, describe_type(port)});
  print_table(ports, "lll");
  const Provenance& provenance = report.provenance;
  if (!provenance.task.empty()) print_line(text("  with the method {}()", provenance.task));
  if (!provenance.source.empty()) print_line("  from " + provenance.source);
  print_line();

  std::vector<std::vector<std::string>> rows{{"backend", "code, gzipped", "steps", "kernels", "activations"}};
  for (const BackendReport& backend : report.backends) {
    const BackendArtifacts& artifacts = backend.artifacts;
    rows.push_back({std::string(name_of(artifacts.backend)),
                    describe_bytes(code_size(DiskReader(), os::zlib_size, folder, backend).gzip_bytes),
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

}  // namespace webkiln
