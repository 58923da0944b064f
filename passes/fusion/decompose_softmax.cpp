#include "passes/fusion/decompose_softmax.h"

#include "transpiler/ir/decompose.h"

namespace webkiln {

void decompose_softmax(Graph& graph) {
  for_each_region(graph.body, [&](Region& region) {
    for (Node& node : region.nodes) {
      if (node.as<Softmax>() != nullptr) node = decompose(graph, node).front();
    }
  });
}

}  // namespace webkiln
