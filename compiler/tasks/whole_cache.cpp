#include "compiler/tasks/whole_cache.h"

#include <algorithm>
#include <set>

#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::size_t kPastKey = 3;
constexpr std::size_t kLastPositions = 5;
constexpr std::size_t kTotalLength = 6;
constexpr std::int64_t kLengthAxis = 2;

bool is_growing_cache(const ModelGraph& graph, const std::string& name, const ImportOptions& options) {
  const auto input = std::ranges::find(graph.inputs, name, &Declaration::name);
  if (input == graph.inputs.end() || !input->shape || input->shape->size() != 4) return false;
  const DeclaredExtent& length = (*input->shape)[kLengthAxis];
  return !length.value && !options.dims.contains(length.name) && !options.shapes.contains(name);
}

/// The nodes that compute the two lengths, which `attention` then reads.
std::vector<ModelNode> lengths_for(ModelNode& attention) {
  constexpr std::int64_t kOpset = 21;
  constexpr std::int64_t kInt32 = 6;
  std::vector<ModelNode> nodes;
  const auto add = [&](const char* type, std::vector<std::string> inputs,
                       std::map<std::string, ModelAttribute> attributes = {}) {
    std::string output = text("{}/whole_cache/{}", attention.inputs[kPastKey], nodes.size());
    nodes.push_back({.name = attention.name,
                     .type = type,
                     .inputs = std::move(inputs),
                     .outputs = {output},
                     .attributes = std::move(attributes),
                     .version = kOpset});
    return output;
  };
  const auto extent = [&](const std::string& value, std::int64_t axis) {
    return add("Shape", {value}, {{"start", Attribute(axis)}, {"end", Attribute(axis + 1)}});
  };
  const std::string held = extent(attention.inputs[kPastKey], kLengthAxis);
  const std::string total = add("Add", {held, extent(attention.inputs[0], 1)});
  const std::string last = add("Sub", {total, add("Constant", {}, {{"value_int", Attribute(std::int64_t{1})}})});
  attention.inputs[kLastPositions] = add("Cast", {last}, {{"to", Attribute(kInt32)}});
  attention.inputs[kTotalLength] = add("Cast", {total}, {{"to", Attribute(kInt32)}});
  return nodes;
}

}  // namespace

std::optional<std::string> append_to_whole_caches(ModelGraph& graph, const ImportOptions& options) {
  std::vector<ModelNode> added;
  std::set<std::string> caches;
  for (ModelNode& node : graph.nodes) {
    if (node.type != "GroupQueryAttention" || node.inputs.size() <= kTotalLength ||
        node.attributes.contains("sliding_window_cache") || !is_growing_cache(graph, node.inputs[kPastKey], options) ||
        !caches.insert(node.inputs[kPastKey]).second) {
      continue;
    }
    std::ranges::move(lengths_for(node), std::back_inserter(added));
  }
  std::ranges::move(added, std::back_inserter(graph.nodes));
  return caches.empty() ? std::nullopt : std::optional(*caches.begin());
}

void require_whole_mask(Graph& graph, const std::string& cache) {
  const auto extent = [&](const std::string& name, std::size_t axis) -> std::optional<Dim> {
    const auto input = std::ranges::find(graph.inputs, name, &Port::name);
    if (input == graph.inputs.end()) return std::nullopt;
    return graph[graph.body.parameters[input - graph.inputs.begin()]].shape[axis];
  };
  const std::optional<Dim> given = extent("attention_mask", 1);
  if (!given) return;
  const Dim total = extent(cache, kLengthAxis).value() + extent("input_ids", 1).value();
  const Check check{is_equal(*given, total),
                    "attention_mask must be as long as the cache and the new tokens, {}, and not {}",
                    {total, *given}};
  graph.body.nodes.insert(graph.body.nodes.begin(), {check, {}, {}, {{.name = "attention_mask", .op_type = "Input"}}});
}

}  // namespace webkiln
