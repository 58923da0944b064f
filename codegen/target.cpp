#include "codegen/target.h"

#include <tuple>

#include "transpiler/ir/decompose.h"
#include "transpiler/support/error.h"

namespace webkiln {

Node Stores::redirect(Node node) const {
  if (instead) std::tie(node.outputs[0], node.as<Gemm>()->output) = *instead;
  return node;
}

std::vector<Launch> Target::launches_with(Graph& graph, const Node& node, const Stores& stores) const {
  expect(stores.outlets.empty(), "a target has accepted outlets that it cannot write");
  return launches(graph, stores.redirect(node));
}

std::vector<Launch> Target::decomposed(Graph& graph, const Node& node) const {
  std::vector<Launch> all;
  for (const Node& part : decompose(graph, node)) {
    expect(part.operation.index() != node.operation.index(), "a target lacks a kernel that nothing stands in for");
    for (Launch& launch : launches(graph, part)) all.push_back(std::move(launch));
  }
  return all;
}

}  // namespace webkiln
