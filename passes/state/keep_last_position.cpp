#include "passes/state/keep_last_position.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "passes/cleanup/remove_dead_code.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// What the readers of a value need of it: the last position of an axis, or with no axis all of it.
struct Need {
  std::optional<std::size_t> axis;
  /// Earlier products stay whole, since an attention is recognised by two of them.
  bool precedes_product = false;
};

class Narrower {
 public:
  Narrower(Graph& graph, Region& region) : graph_(graph), region_(region) {}

  void narrow_result(std::size_t position, std::size_t axis) {
    const Value whole = region_.results[position];
    if (graph_[whole].shape[axis] == 1) return;
    for (std::size_t i = 0; i < region_.results.size(); ++i) {
      add_need(region_.results[i], i == position ? Need{.axis = axis} : Need{});
    }
    for (auto node = region_.nodes.rbegin(); node != region_.nodes.rend(); ++node) plan(*node);
    for (Node& node : std::exchange(region_.nodes, {})) {
      apply(node);
      region_.nodes.push_back(std::move(node));
    }
    region_.results[position] = last_of(whole, axis, {{.name = graph_[whole].name, .op_type = "Slice"}});
  }

 private:
  Value new_narrow(Value whole, std::size_t axis) {
    return graph_.new_value(graph_[whole].dtype, replaced(graph_[whole].shape, axis, 1));
  }

  void add_need(Value value, const Need& need) {
    Need& all = needs_.emplace(value, need).first->second;
    if (all.axis != need.axis) all.axis.reset();
    all.precedes_product = all.precedes_product || need.precedes_product;
  }

  /// The axis of the Load's source that runs along with `axis` of a Map of that shape.
  [[nodiscard]] std::optional<std::size_t> axis_along(const Expr& load, const Shape& shape, std::size_t axis) const {
    for (std::size_t own = 0; own < load->operands.size(); ++own) {
      if (graph_[load->source].shape[own] == shape[axis] && same(load.operand(own), axes_of(shape)[axis])) return own;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool can_narrow(const Node& node, Value output, const Need& need) const {
    if (!need.axis) return false;
    const Shape& shape = graph_[output].shape;
    if (const auto* choice = node.as<If>()) {
      // An extent that the If defines is no longer set, so nothing may follow that could use it.
      return !need.precedes_product &&
             (&node == &region_.nodes.back() || std::ranges::count(choice->defined, shape[*need.axis]) == 0);
    }
    if (node.as<MatMul>() != nullptr) return !need.precedes_product && *need.axis + 2 == shape.size();
    return node.as<Map>() != nullptr;
  }

  /// Decides on a node, all of whose readers have been decided on.
  void plan(const Node& node) {
    for (const Value output : node.outputs) {
      const Need need = needs_[output];
      if (!can_narrow(node, output, need)) continue;
      narrowed_.emplace(output, new_narrow(output, *need.axis));
      if (const auto* map = node.as<Map>()) {
        for (const Expr& load : loads_of(map->body)) {
          add_need(load->source, {axis_along(load, graph_[output].shape, *need.axis), need.precedes_product});
        }
        return;
      }
      if (node.as<MatMul>() != nullptr) {
        add_need(node.inputs[0], {.axis = need.axis, .precedes_product = true});
        add_need(node.inputs[1], {});
        return;
      }
    }
    for (const Value value : values_read(node)) add_need(value, {});
  }

  [[nodiscard]] Expr at_last(const Expr& body, const Shape& shape, std::size_t axis) const {
    const Expr redirected = rewrite(body, [&](const Expr& expr) -> std::optional<Expr> {
      if (expr.op() != Op::Load || !narrowed_.contains(expr->source)) return std::nullopt;
      std::vector<Expr> indices = expr->operands;
      indices[*needs_.at(expr->source).axis] = 0;
      return graph_.load(narrowed_.at(expr->source), indices);
    });
    return with_axis(redirected, static_cast<int>(axis), shape[axis] - 1);
  }

  void apply(Node& node) {
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const Value whole = node.outputs[i];
      if (!narrowed_.contains(whole)) continue;
      const std::size_t axis = *needs_.at(whole).axis;
      node.outputs[i] = narrowed_.at(whole);
      if (auto* map = node.as<Map>()) map->body = at_last(map->body, graph_[whole].shape, axis);
      for (Region* side : regions_of(node)) Narrower(graph_, *side).narrow_result(i, axis);
      if (node.as<MatMul>() != nullptr) node.inputs[0] = last_of(node.inputs[0], axis, node.origins);
    }
  }

  /// Of a value that stays whole, a new Map picks the last position.
  Value last_of(Value whole, std::size_t axis, const std::vector<Origin>& origins) {
    if (narrowed_.contains(whole)) return narrowed_.at(whole);
    const Shape& shape = graph_[whole].shape;
    const Expr element = graph_.load(whole, replaced(axes_of(shape), axis, shape[axis] - 1));
    const Value last = new_narrow(whole, axis);
    region_.nodes.push_back({Map{element}, {}, {last}, origins});
    return last;
  }

  Graph& graph_;
  Region& region_;
  std::map<Value, Need> needs_;
  /// By each value that is to go, the one that holds just its last position.
  std::map<Value, Value> narrowed_;
};

}  // namespace

void keep_last_position(Graph& graph, std::size_t output, std::size_t axis) {
  // A node that nothing reads would seem to need its operands whole.
  remove_dead_code(graph);
  Narrower(graph, graph.body).narrow_result(output, axis);
}

}  // namespace webkiln
