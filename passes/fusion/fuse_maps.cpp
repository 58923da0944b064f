#include "passes/fusion/fuse_maps.h"

#include <set>
#include <utility>

#include <algorithm>
#include "passes/analysis.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

/// Says whether `producer` should be computed inside `reader`, which would then have `fused` as its body.
using Policy = bool (*)(const Graph& graph, const Node& producer, const Node& reader, const Expr& fused);

const Expr& body_of(const Node& node) { return node.as<Map>()->body; }

bool is_elementwise(const Graph& graph, const Node& producer, const Node& reader, const Expr& /*fused*/) {
  return !contains(body_of(producer), Op::Reduce) && !contains(body_of(reader), Op::Reduce) &&
         reads_in_place(graph, body_of(reader), graph[reader.outputs[0]].shape, producer.outputs[0]);
}

/// Long reductions that are folded in their turn, as a group norm's channels are, can run side by side only if they are
/// stored.
bool would_nest_reductions(const Graph& graph, const Node& producer, const Node& reader) {
  constexpr double kLongReduction = 128;
  constexpr double kMuchWork = 1 << 15;
  const Value stored = producer.outputs[0];
  const double work = estimate(work_of(body_of(producer), graph[stored].shape));
  const double results = estimate(element_count(graph[stored].shape));
  return contains(body_of(producer), Op::Reduce) && work >= std::max(kMuchWork, kLongReduction * results) &&
         estimate(element_count(graph[reader.outputs[0]].shape)) <= results &&
         any_of(body_of(reader), [&](const Expr& x) { return x.op() == Op::Reduce && sources_of(x).contains(stored); });
}

/// A softmax or a norm passes over its row three times, and would gather a transposed one each time.
bool would_gather_rows(const Graph& graph, const Node& producer, const Node& reader) {
  constexpr double kManyElements = 1 << 15;
  const Shape& shape = graph[producer.outputs[0]].shape;
  if (shape.empty() || shape != graph[reader.outputs[0]].shape || estimate(element_count(shape)) < kManyElements ||
      !has_row_reduction(body_of(reader), shape)) {
    return false;
  }
  return std::ranges::any_of(loads_of(body_of(producer)), [&](const Expr& load) {
    const Expr offset = graph.offset_of(load);
    const auto stride =
        offset.op() == Op::Index ? stride_along(offset->dim, static_cast<int>(shape.size()) - 1) : std::nullopt;
    return stride && *stride != 0 && *stride != 1;
  });
}

bool saves_work(const Graph& graph, const Node& producer, const Node& reader, const Expr& fused) {
  if (would_nest_reductions(graph, producer, reader) || would_gather_rows(graph, producer, reader)) return false;
  // Beyond the instructions, a stored value costs a trip through the caches and a dispatch.
  constexpr double kTrafficPerElement = 3;
  constexpr double kDispatch = 1000;
  const Shape& stored = graph[producer.outputs[0]].shape;
  const Shape& shape = graph[reader.outputs[0]].shape;
  const double apart = estimate(work_of(body_of(producer), stored)) + estimate(work_of(body_of(reader), shape));
  return estimate(work_of(fused, shape)) <= apart + kTrafficPerElement * estimate(element_count(stored)) + kDispatch;
}

bool fits_a_kernel(const Expr& body) {
  return sources_of(body).size() <= kMostKernelInputs && node_count(body) <= kMostExprNodes;
}

/// Works backwards, so that by a Map's turn its readers have merged as far as they can: a value that two steps of one
/// formula read then has a single reader.
void fuse_region(const Graph& graph, Region& region, Policy policy) {
  std::vector<Node>& nodes = region.nodes;
  std::map<Value, std::set<std::size_t>> readers;
  for (const Value result : region.results) readers[result].insert(nodes.size());
  std::vector<bool> absorbed(nodes.size());
  for (std::size_t at = nodes.size(); at-- > 0;) {
    const Node& node = nodes[at];
    std::size_t home = at;
    if (node.as<Map>() != nullptr && readers[node.outputs[0]].size() == 1) {
      const std::size_t only = *readers[node.outputs[0]].begin();
      if (auto* reader = only < nodes.size() ? nodes[only].as<Map>() : nullptr) {
        const Expr fused = inline_map(reader->body, node.outputs[0], body_of(node));
        if (fits_a_kernel(fused) && policy(graph, node, nodes[only], fused)) {
          reader->body = fused;
          const std::vector<Origin> later = std::exchange(nodes[only].origins, node.origins);
          add_origins(nodes[only], later);
          absorbed[at] = true;
          home = only;
        }
      }
    }
    for (const Value source : values_read(node)) readers[source].insert(home);
  }
  drop_nodes(region, absorbed);
}

}  // namespace

void fuse_elementwise(Graph& graph) {
  for_each_region(graph.body, [&](Region& region) { fuse_region(graph, region, is_elementwise); });
}

void fuse_maps(Graph& graph) {
  for_each_region(graph.body, [&](Region& region) { fuse_region(graph, region, saves_work); });
}

}  // namespace webkiln
