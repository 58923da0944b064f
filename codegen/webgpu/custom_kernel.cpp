#include "codegen/webgpu/custom_kernel.h"

#include "codegen/custom/shader_support.h"
#include "codegen/webgpu/shader.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

/// The kernel gives one element for a position.
Launch by_element(Shader& shader, const CustomCall& call, const Node& node, std::size_t output) {
  const Dim count = element_count(shader.graph()[node.outputs[output]].shape);
  const code::Function element = element_function(shader.graph(), node, output);
  const std::string kernel = shader_text(*call.kernel(Language::Wgsl), element.name, WgslPrinter().signature(element));
  const auto build = [&](FunctionBuilder& f) {
    const Formula unit = f.argument("unit", code::kInt);
    shader.store(f, f.index(unit, count), f.local(code::call(element.name, element.result, {unit})));
  };
  Launch launch = shader.finish_by_unit(KernelKind::Custom, count, count, [&] { return shader.statements(build); });
  launch.code.source.insert(0, kernel);
  return launch;
}

/// The kernel stores whichever elements it likes. In one dispatch, only the stores to one output take effect.
Launch by_workgroup(Shader& shader, const CustomCall& call, const Node& node, std::size_t output) {
  const Dim count = element_count(shader.graph()[node.outputs[output]].shape);
  const std::string kernel =
      shader_text(*call.kernel(Language::Wgsl), "compute_group", "fn compute_group(group: i32, thread: i32)");
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    shader.function(call.definition->outputs[i] + "_store", [&](FunctionBuilder& f) {
      const Formula at = f.argument("at", code::kInt);
      const Formula value = f.argument("value", element_function(shader.graph(), node, i).result);
      if (i != output) return;
      f.when(f.scalar(within(f.local(at), count)), [&] { shader.store(f, f.index(at, count), f.local(value)); });
    });
  }
  const auto& [groups, threads] = call.workgroups.value();
  Launch launch =
      shader.finish(KernelKind::Custom, "compute_group(group, i32(thread));", threads, groups * min(count, 1), count);
  launch.code.source.insert(0, kernel);
  return launch;
}

}  // namespace

std::vector<Launch> custom_launches(const Graph& graph, const Node& node) {
  const CustomCall& call = *node.as<Custom>()->call;
  std::vector<Launch> launches;
  for (std::size_t output = 0; output < node.outputs.size(); ++output) {
    Shader shader(graph, node.outputs[output], {.reads_ahead = true});
    for (const code::Function& accessor :
         accessors_of(kWgslFeatures, shader.writer(), node, *call.kernel(Language::Wgsl)))
      shader.declare(accessor);
    launches.push_back((call.workgroups ? by_workgroup : by_element)(shader, call, node, output));
  }
  return launches;
}

}  // namespace webkiln
