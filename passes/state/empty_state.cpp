#include "passes/state/empty_state.h"

#include <algorithm>

#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

EmptyState::EmptyState(const Graph& graph, std::set<Dim> own) : graph_(graph), own_(std::move(own)) {
  for (const Dim& extent : own_) known_.emplace(extent.as_atom()->id, 0);
  // One more than an extent stands for an extent that is not 0.
  for (const Value input : graph.body.parameters) {
    for (const Dim& extent : graph[input].shape) {
      if (const Atom* symbol = extent.as_atom()) known_.emplace(symbol->id, extent + 1);
    }
  }
  if (!own_.empty()) follow(graph.body, true);
}

Dim EmptyState::in_first_run(const Dim& dim) const {
  return substitute(dim, [this](const Atom& symbol) {
    const auto found = known_.find(symbol.id);
    return found == known_.end() ? std::nullopt : std::optional(found->second);
  });
}

void EmptyState::follow(const Region& region, bool always_runs) {
  for (const Node& node : region.nodes) {
    const auto* check = node.as<Check>();
    if (check != nullptr && always_runs && in_first_run(check->condition) == 0)
      for_each_variable(check->condition, [this](const Atom& symbol) { refused_.insert(symbol.id); });
    const auto* choice = node.as<If>();
    if (choice == nullptr) continue;
    const Dim condition = in_first_run(choice->condition);
    const bool takes_else = condition == 0;
    const bool takes_then = condition.is_constant() && !takes_else;
    follow(choice->then_region, always_runs && takes_then);
    follow(choice->else_region, always_runs && takes_else);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const Shape& shape = graph_[node.outputs[i]].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (std::ranges::count(choice->defined, shape[axis]) == 0) continue;
        const Dim if_true = in_first_run(graph_[choice->then_region.results[i]].shape[axis]);
        const Dim if_false = in_first_run(graph_[choice->else_region.results[i]].shape[axis]);
        if (takes_then || takes_else || if_true == if_false)
          known_.emplace(shape[axis].as_atom()->id, takes_else ? if_false : if_true);
      }
    }
  }
}

void EmptyState::require_growth(const std::string& name, Value past, Value present) const {
  const Shape& shape = graph_[past].shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!own_.contains(shape[axis])) continue;
    if (in_first_run(graph_[present].shape[axis]) != 0 && !refused_.contains(shape[axis].as_atom()->id)) continue;
    std::vector<std::string> example;
    for (const Dim& extent : shape) example.push_back(extent.is_constant() ? to_string(extent) : "?");
    example[axis] = "N";
    fail(Fault::Usage,
         "the state \"{}\" has the shape {}, and no other input gives the extent of its axis {}, which does not grow "
         "from 0\n  pin it with --shape {}={}, where N is that extent",
         name, to_string(shape), axis, name, join(example, "x"));
  }
}

}  // namespace webkiln
