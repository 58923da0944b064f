#include "codegen/webgpu/vector_fusions.h"

#include <algorithm>

#include "codegen/gpu/shader_form.h"
#include "codegen/graph_queries.h"
#include "codegen/webgpu/fused_left.h"
#include "codegen/webgpu/shared_reductions.h"
#include "codegen/webgpu/vector_weights.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/op_traits.h"

namespace webkiln {
namespace {

bool is_gate_of(const Graph& graph, const Node& gate, const Node& node) {
  const Gemm& first = *gate.as<Gemm>();
  const Gemm& second = *node.as<Gemm>();
  const Shape extents = {second.batches, second.rows, second.columns};
  const auto is_in_place = [&](const Expr& load) {
    return load->source != gate.outputs[0] || same(graph.offset_of(load), offset_in(first.output, extents));
  };
  return gate.inputs[0] == node.inputs[0] && first.input == second.input && first.depth == second.depth &&
         Shape{first.batches, first.rows, first.columns} == extents && step_length(first) == step_length(second) &&
         !sources_of(second.weights).contains(gate.outputs[0]) &&
         std::ranges::all_of(loads_of(second.epilogue), is_in_place);
}

/// Each thread computes an element of the left operand for only eight weights.
bool is_cheap(const Expr& body) {
  constexpr int kMostNodes = 48;
  return node_count(body) <= kMostNodes && !any_of(body, [](const Expr& expr) {
           return expr.op() == Op::Branch || traits_of(expr.op()).is_long_formula;
         });
}

class FusionFinder {
 public:
  FusionFinder(const Target& target, const Graph& graph, const TileMenu& menu, Precision precision)
      : target_(target),
        graph_(graph),
        menu_(menu),
        precision_(precision),
        readers_(count_readers(graph)),
        versions_(state_versions(graph)) {}

  VectorFusions find() {
    for (const Region* region : all_regions(graph_)) {
      for (std::size_t at = 0; at < region->nodes.size(); ++at) {
        const Node& node = region->nodes[at];
        if (may_define_symbols(node)) settle_maps();
        if (node.as<Gemm>() != nullptr) add_product(node);
        // The second of a pair costs no dispatch as it is.
        if (node.as<Map>() != nullptr && can_wait(node) &&
            (at == 0 || !is_row_pair(graph_, region->nodes[at - 1], node)))
          maps_.emplace(node.outputs[0], Candidate{&node});
      }
      settle_maps();
    }
    return std::move(found_);
  }

 private:
  struct Candidate {
    const Node* map;
    std::vector<const Node*> products;
  };

  [[nodiscard]] Dim is_vector(const Node& node) const { return menu_.takes_vector_kernel(*node.as<Gemm>()); }

  /// State changes in place, so what reads it cannot be computed later.
  [[nodiscard]] bool can_wait(const Node& node) const {
    return !reads_state(node, versions_) && !reads_only_constants(graph_, node) && !target_.refusal(graph_, node);
  }

  void add_product(const Node& node) {
    if (target_.refusal(graph_, node)) return;
    VectorFusion& fusion = found_.of_products[node.outputs[0]];
    if (const auto map = maps_.find(node.inputs[0]); map != maps_.end()) map->second.products.push_back(&node);
    if (is_vector(node) == 0) return;
    for (const Value source : sources_of(node.as<Gemm>()->epilogue)) {
      const auto gate = gates_.find(source);
      if (fusion.gate || gate == gates_.end() || !is_gate_of(graph_, *gate->second, node) ||
          input_bindings(graph_, {gate->second, &node}) > kMostKernelInputs) {
        continue;
      }
      fusion.gate = *gate->second;
      found_.taken_in.emplace(source, is_vector(node));
    }
    if (!fusion.gate && readers_[node.outputs[0].id] == 1 && can_wait(node)) gates_.emplace(node.outputs[0], &node);
  }

  [[nodiscard]] bool can_compute(const Node& product, const Node& map) const {
    constexpr std::size_t kMostReductions = 4;
    const auto reads_map = [&](const Expr* expr) { return sources_of(*expr).contains(map.outputs[0]); };
    VectorFusion fusion = found_.of_products.at(product.outputs[0]);
    fusion.left = map;
    const Expr left = fused_left_operand(graph_, product, map);
    return std::ranges::none_of(exprs_of(product), reads_map) && has_only_shared_reductions(left, kColumnAxis) &&
           shared_reductions(left, kColumnAxis).size() <= kMostReductions &&
           input_bindings(graph_, fusion.nodes_with(product)) <= kMostKernelInputs;
  }

  /// A Map is taken in if all its readers can compute it, in the same runs.
  void settle_maps() {
    for (const auto& [output, candidate] : maps_) {
      const Node& map = *candidate.map;
      const std::vector<const Node*>& products = candidate.products;
      if (products.empty() || std::ssize(products) != readers_[output.id] || !is_cheap(map.as<Map>()->body)) continue;
      const Dim when = is_vector(*products.front());
      const auto suits = [&](const Node* product) {
        return is_vector(*product) == when &&
               (when != 0 || is_worth_fusing_left(graph_, *product, map, menu_, precision_)) &&
               can_compute(*product, map);
      };
      if (!std::ranges::all_of(products, suits)) continue;
      for (const Node* product : products) found_.of_products.at(product->outputs[0]).left = map;
      found_.taken_in.emplace(output, when == 0 ? 1 : when);
    }
    maps_.clear();
    gates_.clear();
  }

  const Target& target_;
  const Graph& graph_;
  const TileMenu& menu_;
  Precision precision_;
  std::vector<int> readers_;
  StateVersions versions_;
  /// These two hold the nodes, by their outputs, since the last one that may have set a symbol.
  std::map<Value, Candidate> maps_;
  std::map<Value, const Node*> gates_;
  VectorFusions found_;
};

}  // namespace

std::vector<const Node*> VectorFusion::nodes_with(const Node& gemm) const {
  std::vector<const Node*> nodes;
  if (left) nodes.push_back(&*left);
  if (gate) nodes.push_back(&*gate);
  nodes.push_back(&gemm);
  return nodes;
}

VectorFusions find_vector_fusions(const Target& target, const Graph& graph, const TileMenu& menu, Precision precision) {
  return FusionFinder(target, graph, menu, precision).find();
}

Expr fused_left_operand(const Graph& graph, const Node& gemm, const std::optional<Node>& left) {
  const Expr read = left_operand(graph, *gemm.as<Gemm>(), gemm.inputs[0]);
  return shader_form(graph, left && read.op() == Op::Load ? at_indices(left->as<Map>()->body, read->operands) : read);
}

}  // namespace webkiln
