#include "passes/cleanup/drop_idle_guards.h"

#include <set>

#include "passes/analysis.h"
#include "transpiler/ir/ranges.h"

namespace webkiln {

void drop_idle_guards(Graph& graph) {
  ValueRanges ranges(graph);
  for_each_region(graph.body, [&](Region& region) {
    std::set<Value> guarded;
    std::vector<bool> idle;
    for (const Node& node : region.nodes) {
      idle.push_back(node.as<Guard>() != nullptr &&
                     (ranges.of(node.inputs[0]).high == kNoFault || !guarded.insert(node.inputs[0]).second));
    }
    drop_nodes(region, idle);
  });
}

}  // namespace webkiln
