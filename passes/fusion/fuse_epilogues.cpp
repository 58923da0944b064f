#include "passes/fusion/fuse_epilogues.h"

#include <algorithm>
#include "passes/analysis.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

Expr* epilogue_of(Node& node) {
  if (auto* gemm = node.as<Gemm>()) return &gemm->epilogue;
  auto* depthwise = node.as<Depthwise>();
  return depthwise != nullptr ? &depthwise->epilogue : nullptr;
}

/// Where the element at the epilogue's own axes is stored.
Dim stored_offset(const Node& node) {
  if (const auto* gemm = node.as<Gemm>()) return offset_in(gemm->output, {gemm->batches, gemm->rows, gemm->columns});
  const auto& [patches, images, epilogue] = *node.as<Depthwise>();
  const Dim pixels = images * patches.output_size[0] * patches.output_size[1];
  return offset_in({.offset = 0, .row_stride = patches.channels}, {1, pixels, patches.channels});
}

bool suits_an_epilogue(const Expr& body) {
  // Float64 would drag the whole product off a GPU.
  return body.type() == DType::Float32 &&
         !any_of(body, [](const Expr& expr) { return expr.op() == Op::Reduce || expr.type() == DType::Float64; });
}

std::optional<Node> with_epilogue(const Graph& graph, const Node& producer, const Node& reader) {
  const Value source = producer.outputs[0];
  const Expr& body = reader.as<Map>()->body;
  const Shape& shape = graph[reader.outputs[0]].shape;
  if (!reads_in_place(graph, body, shape, source)) return std::nullopt;
  Node fused = producer;
  Expr& epilogue = *epilogue_of(fused);
  const Expr inner = epilogue;
  const Expr outer = at_indices(body, as_exprs(unflatten(stored_offset(producer), shape)));
  epilogue = rewrite(outer, [&](const Expr& expr) { return expr->source == source ? inner : expr; });
  fused.outputs = reader.outputs;
  add_origins(fused, reader.origins);
  const bool fits = values_read(fused).size() <= kMostKernelInputs && node_count(epilogue) <= kMostExprNodes;
  return fits ? std::optional(fused) : std::nullopt;
}

/// A short formula of elements that lie side by side, such as the batch norm of a branch beside a convolution.
bool is_light(const Graph& graph, const Node& map) {
  constexpr int kMostNodes = 32;
  const Expr& body = map.as<Map>()->body;
  const Shape& shape = graph[map.outputs[0]].shape;
  return suits_an_epilogue(body) && node_count(body) <= kMostNodes && !contains(body, Op::Branch) &&
         std::ranges::all_of(sources_of(body), [&](Value source) {
           return graph[source].constant || reads_in_place(graph, body, shape, source);
         });
}

/// Computes `map` inside the template's epilogue, if nothing else of the template reads it, and each element once.
void take_in(const Graph& graph, const Node& map, Node& reader) {
  const Value value = map.outputs[0];
  if (element_count(graph[value].shape) != element_count(graph[reader.outputs[0]].shape)) return;
  Node fused = reader;
  Expr& epilogue = *epilogue_of(fused);
  epilogue = inline_map(epilogue, value, map.as<Map>()->body);
  const auto read = values_read(fused);
  // A shader needs some bindings to spare, for a bias and for further outputs.
  if (std::ranges::count(read, value) > 0 || read.size() >= kMostKernelInputs || node_count(epilogue) > kMostExprNodes)
    return;
  add_origins(fused, map.origins);
  reader = std::move(fused);
}

void fuse_region(const Graph& graph, Region& region, const std::vector<int>& readers) {
  std::vector<Node>& nodes = region.nodes;
  std::map<Value, std::size_t> open_templates;
  std::vector<bool> moved(nodes.size());
  for (std::size_t at = 0; at < nodes.size(); ++at) {
    if (const auto* map = nodes[at].as<Map>(); map != nullptr && suits_an_epilogue(map->body)) {
      // The latest producer goes first, since its result is the one still in cache.
      std::set<std::size_t, std::greater<>> producers;
      for (const Value source : values_read(nodes[at])) {
        if (const auto found = open_templates.find(source); found != open_templates.end())
          producers.insert(found->second);
      }
      for (const std::size_t producer : producers) {
        if (auto fused = with_epilogue(graph, nodes[producer], nodes[at])) {
          nodes[at] = std::move(*fused);
          moved[producer] = true;
          break;
        }
      }
    }
    if (epilogue_of(nodes[at]) != nullptr && readers[nodes[at].outputs[0].id] == 1) {
      open_templates.emplace(nodes[at].outputs[0], at);
    }
  }
  drop_nodes(region, moved);
}

}  // namespace

void fuse_side_branches(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for_each_region(graph.body, [&](Region& region) {
    std::map<Value, const Node*> maps;
    for (Node& node : region.nodes) {
      if (node.as<Map>() != nullptr && readers[node.outputs[0].id] == 1 && is_light(graph, node))
        maps.emplace(node.outputs[0], &node);
      if (epilogue_of(node) == nullptr) continue;
      for (const Value source : sources_of(*epilogue_of(node))) {
        if (maps.contains(source)) take_in(graph, *maps.at(source), node);
      }
    }
  });
}

void fuse_epilogues(Graph& graph) {
  const std::vector<int> readers = count_readers(graph);
  for_each_region(graph.body, [&](Region& region) { fuse_region(graph, region, readers); });
}

}  // namespace webkiln
