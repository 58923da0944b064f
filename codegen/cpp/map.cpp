#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"

namespace webkiln {

Launch cpp_map(const code::Features& features, const Graph& graph, const Node& node) {
  CppKernel kernel(features, graph, node.outputs[0]);
  const Dim units = build_map(kernel, node);
  return kernel.finish(KernelKind::Map, units, 0, cost_of(graph, node));
}

}  // namespace webkiln
