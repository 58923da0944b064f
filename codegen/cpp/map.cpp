#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"

namespace webkiln {

Launch cpp_map(const code::Features& features, const Graph& graph, const Node& node, const Destination& to) {
  CppKernel kernel(features, graph, to.value);
  const Dim units = build_map(kernel, node, to.start);
  return kernel.finish(KernelKind::Map, units, 0, cost_of(graph, node));
}

}  // namespace webkiln
