#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "codegen/artifacts.h"
#include "codegen/program.h"
#include "codegen/tools.h"

namespace webkiln {

/// A GPU backend's descriptor for a graph of one node, or else why it cannot run that.
struct GpuProgram {
  std::string descriptor;
  std::optional<std::string> refusal;
};
using CompileForGpu = std::function<GpuProgram(const Graph&, Backend)>;

/// The JavaScript modules that run custom operators on the CPU. Backends share them, so C++ is compiled once.
class OperatorModules {
 public:
  explicit OperatorModules(const Tools& tools) : tools_(tools) {}

  /// Gives each step that calls a custom operator its module, and adds the modules to the backend's files.
  /// An operator that has only shaders gets a descriptor for each GPU backend that can run it. It is a model Error if
  /// none can.
  void attach(Program& program, BackendArtifacts& artifacts, const CompileForGpu& compile_for_gpu);

 private:
  const Tools& tools_;
  /// By their C++ source.
  std::map<std::string, std::string> built_;
};

/// The users' files that a program runs as JavaScript or as one of its `kernels`.
std::vector<UserCode> user_code_of(const Program& program, const std::vector<Kernel>& kernels, Backend backend);

}  // namespace webkiln
