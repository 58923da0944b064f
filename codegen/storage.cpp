#include "codegen/storage.h"

#include <algorithm>

#include "codegen/copied_parts.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// A value takes memory from its first part on. In a dense block, where each layer joins all those before it, further
/// outlets would keep all the joined values alive at once.
constexpr std::size_t kMostOutlets = 2;

class StoragePlanner {
 public:
  StoragePlanner(Graph& graph, const Target& target, const Placement& placement)
      : graph_(graph),
        target_(target),
        placement_(placement),
        readers_(count_readers(graph)),
        versions_(state_versions(graph)) {}

  Storage plan() {
    for_each_region(graph_.body, [&](Region& region) {
      templates_.clear();
      for (std::span<Node> nodes = region.nodes; !nodes.empty(); nodes = nodes.subspan(1)) visit(nodes);
    });
    return std::move(storage_);
  }

 private:
  void visit(std::span<Node> nodes) {
    Node& node = nodes.front();
    if (may_define_symbols(node)) templates_.clear();
    if (node.outputs.empty() || placement_.on_host.contains(node.outputs[0])) return;
    const Value output = node.outputs[0];
    if (node.as<Gemm>() != nullptr || node.as<Depthwise>() != nullptr) {
      if (!reads_only_constants(graph_, node) && !reads_state(node, versions_)) templates_.emplace(output, &node);
    } else if (node.as<Append>() != nullptr) {
      if (templates_.contains(node.inputs[1])) fill_state(copying_map(graph_, node), node);
    } else if (node.as<Map>() != nullptr && !target_.is_computed_by_reader(output)) {
      const bool is_addition = starts_with_addition(graph_, nodes, readers_, placement_);
      if (is_addition ? fill_state(node, nodes[1]) : fill(node, {output})) storage_.filled.insert(output);
    }
  }

  /// What only adds to the state can do so at any time, since nothing reads there before.
  bool fill_state(const Node& map, const Node& append) {
    const Dim& kept = append.as<Append>()->kept;
    if (kept != element_count(graph_[append.inputs[0]].shape) || !fill(map, {append.outputs[0], kept})) return false;
    storage_.filled.insert(append.outputs[0]);
    return true;
  }

  /// Has templates store all the parts of `map`, or else none.
  bool fill(const Node& map, const Destination& to) {
    const auto parts = copied_parts(graph_, map, to, [&](Value source) {
      const auto found = templates_.find(source);
      return found == templates_.end() ? nullptr : found->second;
    });
    if (!parts) return false;
    std::map<Value, Outlets> added;
    for (const auto& [source, outlet] : *parts) added[source].push_back(outlet);
    std::map<Value, Stores> changed;
    for (const auto& [source, outlets] : added) {
      const Node& node = *templates_.at(source);
      Stores& stores = changed[source];
      if (outlets.size() == 1) stores.instead = place_instead(node, outlets.front());
      if (!stores.instead) {
        if (storage_.stores.contains(source)) stores = storage_.stores.at(source);
        stores.outlets.insert(stores.outlets.end(), outlets.begin(), outlets.end());
      }
      if (stores.outlets.size() > kMostOutlets || !target_.can_store(graph_, node, stores)) return false;
    }
    for (auto& [source, stores] : changed) {
      add_origins(*templates_.at(source), map.origins);
      storage_.stores[source] = std::move(stores);
    }
    return true;
  }

  /// The outlet as a Gemm's only output, if nothing else needs the Gemm's own.
  [[nodiscard]] std::optional<std::pair<Value, Matrices>> place_instead(const Node& node, const Outlet& outlet) const {
    const auto* gemm = node.as<Gemm>();
    if (gemm == nullptr || readers_[node.outputs[0].id] != 1 || outlet.first_column != 0 ||
        outlet.end_column != gemm->columns) {
      return std::nullopt;
    }
    const std::optional<Dim> row_stride = gemm->rows == 1 ? gemm->columns : stride_along(outlet.offset, kRowAxis);
    if (!row_stride || has_axis(*row_stride)) return std::nullopt;
    const Dim offset = with_axis(with_axis(outlet.offset, kRowAxis, 0), kColumnAxis, 0)->dim;
    return std::pair(outlet.value, Matrices{offset, *row_stride});
  }

  Graph& graph_;
  const Target& target_;
  const Placement& placement_;
  std::vector<int> readers_;
  StateVersions versions_;
  /// Those of this region that come after all that sets a symbol, so that the larger value's size is known to them.
  std::map<Value, Node*> templates_;
  Storage storage_;
};

}  // namespace

Storage plan_storage(Graph& graph, const Target& target, const Placement& placement) {
  return StoragePlanner(graph, target, placement).plan();
}

Node copying_map(Graph& graph, const Node& append) {
  const ValueInfo& added = graph[append.inputs[1]];
  const Expr element = graph.load(append.inputs[1], axes_of(added.shape));
  return {Map{element}, {}, {graph.new_value(element.type(), added.shape)}, append.origins};
}

bool starts_with_addition(const Graph& graph, std::span<const Node> nodes, const std::vector<int>& readers,
                          const Placement& placement) {
  if (nodes.size() < 2 || nodes[0].as<Map>() == nullptr || nodes[1].as<Append>() == nullptr) return false;
  const Value added = nodes[1].inputs[1];
  return nodes[0].outputs[0] == added && readers[added.id] == 1 && element_count(graph[added].shape) != 0 &&
         !placement.on_host.contains(added) && graph[added].dtype == compute_type(graph[nodes[1].outputs[0]].dtype);
}

}  // namespace webkiln
