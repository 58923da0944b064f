#include "passes/selection/assign_axis_order.h"

#include <algorithm>

#include "passes/analysis.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

/// The load of the largest activation; of equals, the latest, which is nearest to a convolution.
std::optional<Expr> main_load(const Graph& graph, const Expr& body, const std::vector<int>& moving) {
  std::optional<Expr> best;
  const auto rank = [&](const Expr& load) {
    return std::pair(estimate(element_count(graph[load->source].shape)), load->source);
  };
  for (const Expr& load : loads_of(body)) {
    if (graph[load->source].constant || !std::ranges::includes(free_axes(load), moving)) continue;
    if (!best || rank(load) > rank(*best)) best = load;
  }
  return best;
}

/// Roughly how far apart in memory the load's elements lie along one axis of the Map.
double reach_along(const Graph& graph, const Expr& load, int axis, const Dim& extent) {
  const Shape& source = graph[load->source].shape;
  const std::vector<Dim> strides = row_major_strides(source);
  const auto index_at = [axis](const Dim& index, const Dim& position) {
    return estimate(substitute(index, [&](const Atom& atom) -> std::optional<Dim> {
      if (atom.kind != Atom::Kind::Axis) return std::nullopt;
      return atom.id == axis ? position : 0;
    }));
  };
  double reach = 0;
  for (std::size_t i = 0; i < source.size(); ++i) {
    const Expr& index = load.operand(i);
    if (!free_axes(index).contains(axis)) continue;
    double steps = estimate(source[i]);
    if (index.op() == Op::Index) {
      // A dynamic extent may typically be 1, and a reflection ends where it starts.
      steps = 0;
      for (const Dim& position : {extent - 1, floor_div(extent, 2), Dim(1)}) {
        steps = std::max(steps, std::abs(index_at(index->dim, position) - index_at(index->dim, 0)));
      }
    }
    // The index of one part of a concatenation runs on past that part.
    steps = std::min(steps, estimate(source[i]) - 1);
    reach += std::max(steps, 1.0) * estimate(strides[i]);
  }
  return reach;
}

/// The Map's axes, outermost first, in the order that its main input has them.
std::optional<std::vector<int>> better_order(const Graph& graph, const Expr& body, const Shape& shape) {
  std::vector<int> moving;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) moving.push_back(static_cast<int>(axis));
  }
  const std::optional<Expr> load = moving.size() < 2 ? std::nullopt : main_load(graph, body, moving);
  if (!load) return std::nullopt;
  std::vector<int> sorted = moving;
  const auto end = has_row_reduction(body, shape) ? sorted.end() - 1 : sorted.end();
  std::map<int, double> reach;
  for (const int axis : moving) reach[axis] = reach_along(graph, *load, axis, shape[axis]);
  std::ranges::stable_sort(sorted.begin(), end, std::greater(), [&](int axis) { return reach[axis]; });
  if (sorted == moving) return std::nullopt;
  std::vector<int> order;
  auto next = sorted.begin();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    order.push_back(shape[axis] == 1 ? static_cast<int>(axis) : *next++);
  }
  return order;
}

/// Returns a Map that computes `node` in `order`, and turns `node` into a view of that.
Node split_off_transpose(Graph& graph, Node& node, const std::vector<int>& order) {
  const ValueInfo& output = graph[node.outputs[0]];
  const Index logical = axes_of(output.shape);
  Shape shape;
  Index position;
  for (const int axis : order) {
    shape.push_back(output.shape[axis]);
    position.push_back(logical[axis]);
  }
  Index inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[order[i]] = axes_of(shape)[i];
  const Value stored = graph.new_value(output.dtype, shape);
  Expr& body = node.as<Map>()->body;
  Node reordered{Map{at_indices(body, as_exprs(inverse))}, {}, {stored}, node.origins};
  body = graph.load(stored, position);
  return reordered;
}

void assign_in(Graph& graph, Region& region, std::map<Value, Expr>& views) {
  std::vector<Node> nodes;
  for (Node& node : region.nodes) {
    for (Region* inner : regions_of(node)) assign_in(graph, *inner, views);
    if (auto* map = node.as<Map>()) {
      for (const Value source : values_read(node)) {
        if (const auto view = views.find(source); view != views.end()) {
          map->body = inline_map(map->body, source, view->second);
        }
      }
      const Value output = node.outputs[0];
      if (const auto order = is_view(map->body) ? std::nullopt : better_order(graph, map->body, graph[output].shape)) {
        nodes.push_back(split_off_transpose(graph, node, *order));
      }
      if (is_view(map->body)) views.emplace(output, map->body);
    }
    nodes.push_back(std::move(node));
  }
  region.nodes = std::move(nodes);
}

}  // namespace

void assign_axis_order(Graph& graph) {
  std::map<Value, Expr> views;
  assign_in(graph, graph.body, views);
}

}  // namespace webkiln
