#include "codegen/webgpu/decoding_inputs.h"

#include <algorithm>

#include "codegen/graph_queries.h"
#include "codegen/webgpu/attention_kernel.h"
#include "codegen/webgpu/bindings.h"
#include "codegen/webgpu/decoding_kernel.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Whether the attention reads `value` as one of its three operands, and in no other way.
bool is_only_an_operand(const Node& node, Value value) {
  const auto is_read = [&](const Expr* expr) { return sources_of(*expr).contains(value); };
  return std::ranges::count(node.inputs, value) == 1 && std::ranges::none_of(exprs_of(node), is_read);
}

/// Whether the cache holds the keys in rows of whole quads, and `append` adds a row for each query.
bool adds_last_keys(const Graph& graph, const Node& append, const Attention& attention) {
  // The new keys pass through workgroup memory.
  constexpr std::int64_t kDeepest = 256;
  const Dim& stride = attention.key.row_stride;
  return attention.depth.constant() <= kDeepest && exact_div(attention.depth, 4) && exact_div(stride, 4) &&
         exact_div(attention.key.offset, 4) && attention_stores_quads(attention) &&
         append.as<Append>()->kept == (attention.keys - attention.queries) * stride &&
         element_count(graph[append.inputs[1]].shape) == attention.queries * stride;
}

class FusionFinder {
 public:
  FusionFinder(const Target& target, const Graph& graph)
      : target_(target), graph_(graph), readers_(count_readers(graph)), versions_(state_versions(graph)) {}

  DecodingFusions find() {
    for (const Region* region : all_regions(graph_)) {
      maps_.clear();
      unread_appends_.clear();
      for (const Node& node : region->nodes) {
        if (node.as<Attention>() != nullptr) add_attention(node);
        for (const Value source : values_read(node)) unread_appends_.erase(source);
        if (node.as<Append>() != nullptr) unread_appends_.emplace(node.outputs[0], &node);
        // State changes in place, so what reads it cannot wait for the attention.
        if (node.as<Map>() != nullptr && readers_[node.outputs[0].id] == 1 && !reads_state(node, versions_))
          maps_.emplace(node.outputs[0], &node);
      }
    }
    return std::move(found_);
  }

 private:
  /// The Map of `value`, if a shader that computes `nodes` could compute it too. It then joins them.
  std::optional<Node> take_in(Value value, std::vector<const Node*>& nodes) const {
    const auto map = maps_.find(value);
    if (map == maps_.end() || contains(map->second->as<Map>()->body, Op::Reduce) ||
        target_.refusal(graph_, *map->second)) {
      return std::nullopt;
    }
    nodes.push_back(map->second);
    if (input_bindings(graph_, nodes) <= kMostKernelInputs) return *map->second;
    nodes.pop_back();
    return std::nullopt;
  }

  void add_attention(const Node& node) {
    const Attention& attention = *node.as<Attention>();
    const Dim is_step = takes_decoding_kernel(graph_, attention);
    if (!has_attention_kernel(attention) || is_step == 0 || target_.refusal(graph_, node)) return;
    DecodingInputs& inputs = found_.of_attentions[node.outputs[0]];
    std::vector<const Node*> nodes = {&node};
    if (is_only_an_operand(node, node.inputs[0])) inputs.queries = take_in(node.inputs[0], nodes);
    if (inputs.queries) found_.queries.emplace(node.inputs[0], is_step);

    const Value cache = node.inputs[1];
    const auto append = unread_appends_.find(cache);
    if (append == unread_appends_.end() || !adds_last_keys(graph_, *append->second, attention) ||
        !is_only_an_operand(node, cache)) {
      return;
    }
    const Value added = append->second->inputs[1];
    // A plain copy is better left to the product that it copies from, in every run.
    if (maps_.contains(added) && maps_.at(added)->as<Map>()->body.op() == Op::Load) return;
    const auto is_older = [&](Value source) {
      return source != cache && versions_.contains(source) && versions_.at(source) == versions_.at(cache);
    };
    if (std::ranges::none_of(values_read(node), is_older)) inputs.new_keys = take_in(added, nodes);
    if (inputs.new_keys) found_.new_keys.emplace(added, is_step);
  }

  const Target& target_;
  const Graph& graph_;
  std::vector<int> readers_;
  StateVersions versions_;
  /// These two hold this region's nodes so far, by their outputs.
  std::map<Value, const Node*> maps_;
  std::map<Value, const Node*> unread_appends_;
  DecodingFusions found_;
};

}  // namespace

DecodingFusions find_decoding_fusions(const Target& target, const Graph& graph) {
  return FusionFinder(target, graph).find();
}

}  // namespace webkiln
