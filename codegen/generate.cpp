#include <algorithm>

#include "codegen/artifacts.h"
#include "codegen/custom/operator_modules.h"
#include "codegen/descriptor.h"
#include "codegen/js/js_target.h"
#include "codegen/native/native_target.h"
#include "codegen/plan_memory.h"
#include "codegen/schedule.h"
#include "codegen/wasm/wasm_target.h"
#include "codegen/webgl/webgl_target.h"
#include "codegen/webgpu/webgpu_target.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::unique_ptr<Target> target_for(Backend backend, const Graph& graph, const TargetOptions& options,
                                   const Tools& tools) {
  switch (backend) {
    case Backend::Js: return make_js_target(backend);
    case Backend::Wasm: return make_wasm_target();
    case Backend::WebGpu: return make_webgpu_target(graph, options);
    case Backend::WebGl: return make_webgl_target();
    case Backend::Native: return make_native_target(options.native_architecture, tools);
  }
  bug("an unknown backend");
}

std::vector<Kernel> kernels_of(const KernelTable& table, const Target& target) {
  return table.kernels([&](int slot, int operand_count) { return target.meta_slot(slot, operand_count); });
}

/// What backends add to together.
struct Shared {
  WeightPool pool;
  OperatorModules operators;
  std::vector<UserCode> user_code;
};

/// Counts what every run needs. The runtime refuses a run whose dynamic sizes pass the limit.
void require_addressable(Backend backend, const Program& program, const WeightPool& weights) {
  constexpr double kGibibyte = 1 << 30;
  const double needed = static_cast<double>(program.arena_bytes + weights.size()) / kGibibyte;
  if (needed < 4 || (backend != Backend::Wasm && backend != Backend::Native)) return;
  fail(Fault::Model,
       "the weights and activations take {:.1f} GiB, which is past {}'s limit of 4 GiB\n"
       "  pin smaller shapes, shrink the weights with --weights, or leave {} out of --backend",
       needed, name_of(backend), name_of(backend));
}

BackendArtifacts generate_for(Backend backend, const Target& target, const Graph& graph, Shared& shared) {
  const std::unique_ptr<Target> host = make_js_target(backend);
  Program program = schedule(graph, target, *host);
  const MemoryPlan memory = plan_memory(program);
  const std::vector<Kernel> kernels = kernels_of(program.kernels, target);
  const std::vector<Kernel> host_kernels = kernels_of(program.host_kernels, *host);

  BackendArtifacts artifacts{.backend = backend,
                             .steps = program.reports,
                             .activation_bytes = memory.planned_bytes,
                             .peak_live_bytes = memory.peak_live_bytes};
  const auto name_kernel = [&](const DispatchStep& step) {
    artifacts.steps[step.report].kernel = (step.is_host ? host_kernels : kernels)[step.kernel].name;
  };
  for_each_step<DispatchStep>(program.init, name_kernel);
  for_each_step<DispatchStep>(program.steps, [&](const DispatchStep& step) {
    if (step.gpu == GpuSize::Small) return;
    name_kernel(step);
    artifacts.operations += estimate(step.cost);
  });
  for_each_step<CopyStep>(program.steps, [&](const CopyStep& step) {
    if (program.buffers[step.from].is_host != program.buffers[step.to].is_host) ++artifacts.transfers;
  });
  shared.operators.attach(program, artifacts, [&](const Graph& alone, Backend other) -> GpuProgram {
    const std::unique_ptr<Target> gpu = target_for(other, alone, {}, {});
    if (auto refusal = gpu->refusal(alone, alone.body.nodes.front())) return {.refusal = std::move(refusal)};
    return {.descriptor = generate_for(other, *gpu, alone, shared).files.front().contents};
  });
  std::ranges::move(user_code_of(program, kernels, backend), std::back_inserter(shared.user_code));
  artifacts.files.push_back({"descriptor", text("{}.json", name_of(backend)),
                             write_descriptor(backend, program, kernels, host_kernels, shared.pool)});
  require_addressable(backend, program, shared.pool);
  target.assemble(kernels, artifacts);
  if (!host_kernels.empty()) host->assemble(host_kernels, artifacts);
  return artifacts;
}

}  // namespace

Artifacts generate(const Graph& graph, const std::vector<Backend>& backends, const TargetOptions& options,
                   const Tools& tools) {
  Artifacts artifacts;
  Shared shared{.operators = OperatorModules(tools)};
  for (const Backend backend : backends) {
    artifacts.backends.push_back(generate_for(backend, *target_for(backend, graph, options, tools), graph, shared));
  }
  artifacts.weights = shared.pool.weights();
  artifacts.weight_bytes = shared.pool.size();
  artifacts.user_code = std::move(shared.user_code);
  return artifacts;
}

}  // namespace webkiln
