#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"

namespace webkiln {

Launch cpp_map(const CppDialect& dialect, const Graph& graph, const Node& node) {
  CppKernel kernel(dialect, graph, node.outputs[0]);
  Dim units;
  kernel.statements([&](Printer& printer) {
    units = print_map(printer, node, [&](const std::string& offset, const std::string& value, ValueType type) {
      return cpp_store("result", graph[node.outputs[0]].dtype, offset, value, type);
    });
  });
  return kernel.finish("map", units, 0, cost_of(graph, node));
}

}  // namespace webkiln
