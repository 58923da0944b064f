#include "passes/state/keep_state.h"

#include <algorithm>
#include <map>
#include <set>

#include "passes/cleanup/remove_dead_code.h"
#include "passes/state/empty_state.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::vector<Dim> moved(std::vector<Dim> dims, std::size_t from, std::size_t to) {
  if (from == to) return dims;
  const Dim dim = dims[from];
  dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(from));
  dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(to), dim);
  return dims;
}

std::size_t position_of(const std::vector<Value>& values, Value value) {
  return std::ranges::find(values, value) - values.begin();
}

std::vector<Node>::iterator definer_of(Region& region, Value value) {
  return std::ranges::find_if(region.nodes,
                              [&](const Node& node) { return std::ranges::count(node.outputs, value) > 0; });
}

/// Rewrites the graph for one pair. `stored_` holds `past_` with the growing axis, if there is one, in front.
class StateRewriter {
 public:
  StateRewriter(Graph& graph, Value past, Value present, Origin origin, bool starts_empty)
      : graph_(graph), past_(past), present_(present), origin_(std::move(origin)), starts_empty_(starts_empty) {
    if (starts_empty) axis_ = growing_axis(graph.body, present).value_or(0);
    stored_ = graph.new_value(graph[past].dtype, moved(graph[past].shape, axis_, 0));
  }

  /// Adds the state's parameter and result, and returns the result's shape in the model's own axis order.
  Shape rewrite_graph(const Dim& started) {
    Region& body = graph_.body;
    const Value next = starts_empty_ ? update(body, present_) : overwrite(body, present_);
    Expr recalled = read(stored_, past_);
    if (!starts_empty_) recalled = branch(less(0, started), recalled, integer_constant(recalled.type(), 0));
    body.nodes.insert(body.nodes.begin(), {Map{recalled}, {}, {past_}, {origin_}});
    body.parameters.push_back(stored_);
    body.results.push_back(next);
    return moved(graph_[next].shape, 0, axis_);
  }

 private:
  [[nodiscard]] Expr read(Value stored, Value as) const {
    return graph_.load(stored, moved(axes_of(graph_[as].shape), axis_, 0));
  }

  /// What a chain of plain copies started from.
  [[nodiscard]] Value original_of(Region& region, Value value) const {
    while (true) {
      const auto node = definer_of(region, value);
      const Map* map = node == region.nodes.end() ? nullptr : node->as<Map>();
      if (map == nullptr || map->body.op() != Op::Load) return value;
      const Value source = map->body->source;
      const Shape& shape = graph_[value].shape;
      if (graph_[source].shape != shape || !same(map->body, graph_.load(source, axes_of(shape)))) return value;
      value = source;
    }
  }

  /// If the node gives the start of `past_` followed by something else along `axis`, how long that start is. It may
  /// depend on data, and differ from one sequence of a batch to the next.
  [[nodiscard]] std::optional<Expr> kept_by(const Node& node, std::size_t axis) const {
    const Map* map = node.as<Map>();
    if (map == nullptr || map->body.op() != Op::Branch) return std::nullopt;
    const Index index = axes_of(graph_[node.outputs[0]].shape);
    const Shape& shape = graph_[past_].shape;
    if (index.size() != shape.size() || !same(map->body.operand(1), graph_.load(past_, index))) return std::nullopt;
    const Expr& condition = map->body.operand(0);
    if (same(condition, less(index[axis], shape[axis]))) return shape[axis];
    if (condition.op() != Op::Less || index[axis].is_constant() || !same(condition.operand(0), index[axis]) ||
        free_axes(condition.operand(1)).contains(static_cast<int>(axis))) {
      return std::nullopt;
    }
    return condition.operand(1);
  }

  [[nodiscard]] std::optional<std::size_t> growing_axis(Region& region, Value value) const {
    value = original_of(region, value);
    const auto node = definer_of(region, value);
    if (node == region.nodes.end()) return std::nullopt;
    for (std::size_t axis = 0; axis < graph_[past_].shape.size(); ++axis) {
      if (kept_by(*node, axis)) return axis;
    }
    if (node->as<If>() == nullptr) return std::nullopt;
    for (Region* side : regions_of(*node)) {
      if (const auto axis = growing_axis(*side, side->results[position_of(node->outputs, value)])) return axis;
    }
    return std::nullopt;
  }

  /// A merged decoder's branch gives a tensor with no elements for a cache that it leaves as it is.
  [[nodiscard]] bool is_placeholder(Value value) const { return element_count(graph_[value].shape) == 0; }

  /// A node may overwrite the state only if no other could still read what was there.
  [[nodiscard]] bool is_only_reader(const Region& region, const Node& reader) const {
    return std::ranges::count(region.results, past_) == 0 && std::ranges::all_of(region.nodes, [&](const Node& node) {
             return &node == &reader || std::ranges::count(values_read(node), past_) == 0;
           });
  }

  /// Makes `region` bring the state up to `value`, and returns the state after that.
  Value update(Region& region, Value value) {
    value = original_of(region, value);
    if (value == past_) return stored_;
    const auto node = definer_of(region, value);
    if (node == region.nodes.end()) return overwrite(region, value);
    if (const auto kept = kept_by(*node, axis_)) {
      const Dim& all = graph_[past_].shape[axis_];
      if (same(*kept, all)) return extend(region, value, node->as<Map>()->body.operand(2), all);
      if (is_only_reader(region, *node)) {
        const Expr element = node->as<Map>()->body;
        return extend(region, value, element, least_kept(region, node, *kept));
      }
    }
    if (node->as<If>() != nullptr && is_only_reader(region, *node)) return update_in_branches(region, node, value);
    return overwrite(region, value);
  }

  /// The nodes that put `element`, for each index of `shape`, after the first `kept` entries of the growing axis.
  std::vector<Node> appending(const Expr& element, const Shape& shape, const Dim& kept,
                              const std::vector<Origin>& origins) {
    Shape added = moved(shape, axis_, 0);
    const Shape whole = added;
    if (kept != 0) added[0] = added[0] - kept;
    Index index = axes_of(added);
    if (kept != 0) index[0] = index[0] + kept;
    const Value part = graph_.new_value(graph_[past_].dtype, added);
    const Value state = graph_.new_value(graph_[past_].dtype, whole);
    return {{Map{at_indices(element, as_exprs(moved(index, 0, axis_)))}, {}, {part}, origins},
            {Append{.kept = element_count(whole) - element_count(added)}, {stored_, part}, {state}, origins}};
  }

  /// The least of `kept` over the node's elements, as a Dim. If that depends on data, the layers share one Read.
  Dim least_kept(Region& region, std::vector<Node>::iterator node, const Expr& kept) {
    const Shape& shape = graph_[node->outputs[0]].shape;
    Expr least = kept;
    for (const int id : free_axes(kept)) {
      const Dim axis = graph_.new_axis(shape[id]);
      least = reduce(Op::Min, axis, with_axis(least, id, axis), shape[id]);
    }
    least = clamp(least, 0, min(graph_[past_].shape[axis_], shape[axis_]));
    if (const auto known = to_dim(least)) return *known;
    for (auto earlier = region.nodes.begin(); earlier != node; ++earlier) {
      if (earlier->as<Read>() == nullptr) continue;
      const auto source = definer_of(region, earlier->inputs[0]);
      if (source != region.nodes.end() && source->as<Map>() != nullptr &&
          same(with_canonical_reductions(source->as<Map>()->body), with_canonical_reductions(least))) {
        return earlier->as<Read>()->symbols[0];
      }
    }
    const Value value = graph_.new_value(DType::Int32, {1});
    Dim symbol = graph_.new_symbol("kept");
    region.nodes.insert(node, {{Map{least}, {}, {value}, {origin_}}, {Read{{symbol}}, {value}, {}, {origin_}}});
    return symbol;
  }

  /// Makes `present` a view of the state, to which `element` is appended after its first `kept` entries.
  Value extend(Region& region, Value present, const Expr& element, const Dim& kept) {
    const auto node = definer_of(region, present);
    const std::vector<Node> nodes = appending(element, graph_[present].shape, kept, node->origins);
    const Value state = nodes.back().outputs[0];
    node->as<Map>()->body = read(state, present);
    region.nodes.insert(node, nodes.begin(), nodes.end());
    return state;
  }

  /// Overwriting comes last in a region, after all that reads the old state, this pair's or another's.
  Value overwrite(Region& region, Value value) {
    const Shape& shape = graph_[value].shape;
    const std::vector<Node> nodes = appending(graph_.load(value, axes_of(shape)), shape, 0, {origin_});
    const auto overwrites = [](const Node& node) {
      return node.as<Append>() != nullptr && node.as<Append>()->kept == 0;
    };
    region.nodes.insert(std::ranges::find_if(region.nodes, overwrites), nodes.front());
    region.nodes.push_back(nodes.back());
    return nodes.back().outputs[0];
  }

  Value update_in_branches(Region& region, std::vector<Node>::iterator node, Value value) {
    If& choice = *node->as<If>();
    const std::size_t position = position_of(node->outputs, value);
    bool had_placeholder = false;
    for (Region* side : regions_of(*node)) {
      Value& result = side->results[position];
      had_placeholder = had_placeholder || is_placeholder(result);
      result = is_placeholder(result) ? stored_ : update(*side, result);
    }
    Shape shape = moved(graph_[value].shape, axis_, 0);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const Dim& first = graph_[choice.then_region.results[position]].shape[axis];
      const Dim& second = graph_[choice.else_region.results[position]].shape[axis];
      if (had_placeholder)
        shape[axis] = first == second ? first : choice.defined.emplace_back(graph_.new_symbol("kept"));
    }
    const Value state = node->outputs[position] = graph_.new_value(graph_[value].dtype, shape);
    region.nodes.insert(node + 1, {Map{read(state, value)}, {}, {value}, {origin_}});
    return state;
  }

  Graph& graph_;
  Value past_;
  Value present_;
  Origin origin_;
  bool starts_empty_;
  std::size_t axis_ = 0;
  Value stored_;
};

/// Works out what the symbols in the states' shapes are for the next run, and checks that they can be.
class StateExtents {
 public:
  /// `graph` has only its ordinary inputs left.
  explicit StateExtents(Graph& graph) : graph_(graph), started_(graph.new_symbol("started", {.low = 0, .high = 1})) {
    for (const Value input : graph.body.parameters) given_.insert(graph[input].shape.begin(), graph[input].shape.end());
    graph.remembered.emplace_back(started_, 1);
  }

  [[nodiscard]] const Dim& started() const { return started_; }
  [[nodiscard]] bool is_own(const Dim& extent) const { return !extent.is_constant() && !given_.contains(extent); }

  void carry(const Origin& origin, const Shape& before, const Shape& after) {
    for (std::size_t axis = 0; axis < before.size(); ++axis) {
      const Dim& extent = before[axis];
      if (!extent.is_constant() && next_.emplace(extent, is_own(extent) ? after[axis] : extent).second)
        remember(origin, extent);
      const Dim& expected = extent.is_constant() ? extent : next_.at(extent);
      const Dim agrees = after[axis] == expected ? Dim(1) : is_equal(after[axis], expected);
      if (agrees == 0) {
        fail(Fault::Usage, "the state \"{}\" has the shape {}, so it cannot become {}\n  leave a growing axis unpinned",
             origin.name, to_string(before), to_string(after));
      }
      if (agrees == 1 || !checked_.insert(agrees).second) continue;
      const Check check{
          agrees, text("axis {} of the state must have the extent {{}}, not {{}}", axis), {expected, after[axis]}};
      std::vector<Node>& nodes = graph_.body.nodes;
      const auto last_work = std::ranges::find_if(nodes.rbegin(), nodes.rend(),
                                                  [](const Node& node) { return node.as<Append>() == nullptr; });
      nodes.insert(last_work.base(), {check, {}, {}, {origin}});
    }
  }

 private:
  void remember(const Origin& origin, const Dim& extent) {
    if (is_own(extent)) {
      graph_.remembered.emplace_back(extent, next_.at(extent));
      return;
    }
    const Dim held = graph_.new_symbol("held");
    graph_.remembered.emplace_back(held, extent);
    const Check check{max(1 - started_, is_equal(held, extent)),
                      text("{} was {{}} in the last run and is now {{}}; call reset() first", to_string(extent)),
                      {held, extent}};
    graph_.body.nodes.insert(graph_.body.nodes.begin(), {check, {}, {}, {origin}});
  }

  Graph& graph_;
  Dim started_;
  std::set<Dim> given_;
  std::map<Dim, Dim> next_;
  std::set<Dim> checked_;
};

Value take_port(std::vector<Port>& ports, std::vector<Value>& values, const std::string& name, std::string_view kind) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) fail(Fault::Usage, "the model has no {} \"{}\" left to keep as state", kind, name);
  const auto place = values.begin() + (port - ports.begin());
  const Value value = *place;
  ports.erase(port);
  values.erase(place);
  return value;
}

}  // namespace

void keep_state(Graph& graph, const std::vector<StatePair>& pairs) {
  if (pairs.empty()) return;
  // Shape reads no elements, but leaves nodes behind that would seem to.
  remove_dead_code(graph);
  std::vector<std::pair<Value, Value>> values;
  for (const auto& [input, output] : pairs) {
    const Value past = take_port(graph.inputs, graph.body.parameters, input, "input");
    const Value present = take_port(graph.outputs, graph.body.results, output, "output");
    const auto kind = [&](Value value) {
      return std::pair(compute_type(graph[value].dtype), graph[value].shape.size());
    };
    if (kind(past) != kind(present)) {
      fail(Fault::Usage, "the output \"{}\" is {}{}, so it cannot be kept as the input \"{}\", which is {}{}", output,
           name_of(graph[present].dtype), to_string(graph[present].shape), input, name_of(graph[past].dtype),
           to_string(graph[past].shape));
    }
    values.emplace_back(past, present);
  }
  StateExtents extents(graph);
  std::set<Dim> own;
  for (const auto& [past, present] : values) {
    std::ranges::copy_if(graph[past].shape, std::inserter(own, own.end()),
                         [&](const Dim& extent) { return extents.is_own(extent); });
  }
  const EmptyState empty(graph, std::move(own));
  for (std::size_t i = 0; i < pairs.size(); ++i)
    empty.require_growth(pairs[i].input, values[i].first, values[i].second);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto [past, present] = values[i];
    const Origin origin{.name = pairs[i].input, .op_type = "State"};
    const bool starts_empty =
        std::ranges::any_of(graph[past].shape, [&](const Dim& extent) { return extents.is_own(extent); });
    const Shape next = StateRewriter(graph, past, present, origin, starts_empty).rewrite_graph(extents.started());
    extents.carry(origin, graph[past].shape, next);
  }
}

}  // namespace webkiln
