#include "codegen/custom/operator_modules.h"

#include <algorithm>

#include "codegen/custom/cpp_operator.h"
#include "codegen/custom/operator_graph.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

std::optional<Language> cpu_language(const CustomCall& call, Backend backend) {
  // Only the backends that need a C++ compiler anyway prefer C++.
  const bool prefers_cpp = backend == Backend::Wasm || backend == Backend::Native;
  const bool has_js = call.kernel(Language::JavaScript) != nullptr;
  if (call.kernel(Language::Cpp) != nullptr && (prefers_cpp || !has_js)) return Language::Cpp;
  return has_js ? std::optional(Language::JavaScript) : std::nullopt;
}

std::optional<Language> shader_language(Backend backend) {
  if (backend == Backend::WebGpu) return Language::Wgsl;
  return backend == Backend::WebGl ? std::optional(Language::Glsl) : std::nullopt;
}

using Descriptors = std::map<Backend, std::string>;

Descriptors gpu_descriptors(const CustomStep& step, const std::vector<Origin>& origins,
                            const CompileForGpu& compile_for_gpu) {
  const Graph graph = operator_graph(step, origins);
  Descriptors descriptors;
  std::vector<std::string> refusals;
  for (const Backend backend : {Backend::WebGpu, Backend::WebGl}) {
    GpuProgram compiled = compile_for_gpu(graph, backend);
    if (compiled.refusal) {
      refusals.push_back(text("on {}, {}", name_of(backend), compiled.refusal.value()));
    } else {
      descriptors.emplace(backend, std::move(compiled.descriptor));
    }
  }
  if (descriptors.empty()) {
    fail(Fault::Model, "node \"{}\" ({}) cannot run: {}\n  add a js or wasm kernel to the manifest",
         origins.front().name, origins.front().op_type, join(refusals, "; "));
  }
  return descriptors;
}

/// `known` holds the descriptors of such operators that the backend has so far.
void attach_gpu_operator(CustomStep& step, BackendArtifacts& artifacts, std::vector<Descriptors>& known,
                         const CompileForGpu& compile_for_gpu) {
  StepReport& report = artifacts.steps[step.report];
  const Descriptors descriptors = gpu_descriptors(step, report.origins, compile_for_gpu);
  const std::size_t index = std::ranges::find(known, descriptors) - known.begin();
  step.module = text("shader{}", index);
  std::vector<std::string> names;
  for (const auto& [backend, descriptor] : descriptors) {
    names.emplace_back(name_of(backend));
    if (index == known.size())
      artifacts.files.push_back({text("{}{}", names.back(), index), "operator.json", descriptor});
  }
  if (index == known.size()) known.push_back(descriptors);
  report.kind += " via " + join(names, " or ");
  artifacts.transfers += static_cast<int>(step.inputs.size() + step.outputs.size());
}

}  // namespace

void OperatorModules::attach(Program& program, BackendArtifacts& artifacts, const CompileForGpu& compile_for_gpu) {
  std::vector<std::string> sources;
  std::vector<Descriptors> gpu_operators;
  for_each_step<CustomStep>(program.steps, [&](CustomStep& step) {
    const CustomCall& call = *step.call;
    const std::optional<Language> language = cpu_language(call, artifacts.backend);
    if (!language) {
      attach_gpu_operator(step, artifacts, gpu_operators, compile_for_gpu);
      return;
    }
    const bool is_cpp = language == Language::Cpp;
    const std::string source = is_cpp ? cpp_operator_source(call, step.types) : call.kernel(*language)->text;
    const std::size_t index = std::ranges::find(sources, source) - sources.begin();
    step.module = text("operator{}", index);
    if (index < sources.size()) return;

    sources.push_back(source);
    if (is_cpp && !built_.contains(source)) built_[source] = build_cpp_operator(call, source, tools_);
    artifacts.files.push_back({step.module, "operator.js", is_cpp ? built_[source] : source});
    artifacts.sources.push_back({"", step.module + (is_cpp ? ".cpp" : ".js"), source});
  });
}

std::vector<UserCode> user_code_of(const Program& program, const std::vector<Kernel>& kernels, Backend backend) {
  std::vector<UserCode> code;
  const auto note_shader = [&](const DispatchStep& step) {
    const std::optional<Language> language = shader_language(backend);
    if (!step.custom || !language) return;
    code.push_back(
        {.language = *language, .file = *step.custom->kernel(*language), .whole = kernels[step.kernel].source});
  };
  for_each_step<DispatchStep>(program.init, note_shader);
  for_each_step<DispatchStep>(program.steps, note_shader);
  for_each_step<CustomStep>(program.steps, [&](const CustomStep& step) {
    // An operator that has only shaders has its own program, and the C++ compiler has had its say already.
    if (cpu_language(*step.call, backend) != Language::JavaScript) return;
    const KernelFile& file = *step.call->kernel(Language::JavaScript);
    code.push_back({.language = Language::JavaScript, .file = file, .whole = file.text});
  });
  return code;
}

}  // namespace webkiln
