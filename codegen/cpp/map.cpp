#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"

namespace webkiln {

Launch cpp_map(const code::Features& features, const Graph& graph, const Node& node, const Destination& to) {
  CppKernel kernel(features, graph, to.value);
  const Dim units = build_map(kernel, node, to);
  return kernel.finish(KernelKind::Map, units, 0, cost_of(graph, node));
}

Launch cpp_map_pair(const code::Features& features, const Graph& graph, const std::array<Node, 2>& maps,
                    const std::array<Destination, 2>& to) {
  CppKernel kernel(features, graph, to[1].value);
  const Dim units = build_map_pair(kernel, maps, to);
  return kernel.finish(KernelKind::Map, units, 0, cost_of(graph, maps[0]) + cost_of(graph, maps[1]));
}

}  // namespace webkiln
