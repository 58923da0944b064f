#include "codegen/wasm/value_graph.h"

#include <algorithm>
#include <set>

namespace webkiln::wasm {

ValueGraph::ValueGraph(std::vector<ValueType> parameters) : parameters_(std::move(parameters)) {
  for (const ValueType type : parameters_) {
    variables_.push_back({.type = type, .is_steady = true});
    renew(static_cast<Variable>(variables_.size() - 1));
  }
}

Ref ValueGraph::add(Node node, int scope) {
  const Ref ref{size()};
  node.scope = scope;
  if (node.kind != Kind::Constant && node.kind != Kind::Read) scopes_[scope].nodes.push_back(ref);
  nodes_.push_back(std::move(node));
  return ref;
}

Ref ValueGraph::append(Node node) {
  if (node.kind != Kind::Ordered) last_change_ = Ref{size()};
  return add(std::move(node), open_.back());
}

bool ValueGraph::is_open(int scope) const {
  const std::size_t depth = scopes_[scope].depth;
  return depth < open_.size() && open_[depth] == scope;
}

Ref ValueGraph::constant(ValueType type, Instruction instruction) {
  const Computation computation{type, {std::move(instruction)}};
  if (const auto found = known_.find(computation); found != known_.end()) return found->second;
  return known_[computation] = add({computation, Kind::Constant}, 0);
}

Ref ValueGraph::pure(Computation computation) {
  if (const auto found = known_.find(computation); found != known_.end() && is_open((*this)[found->second].scope))
    return found->second;
  std::size_t depth = 0;
  for (const std::vector<Ref>* inputs : {&computation.operands, &computation.captures}) {
    for (const Ref input : *inputs) depth = std::max<std::size_t>(depth, depth_of(input));
  }
  // Leaving an If pays only on the way out of a loop.
  while (depth + 1 < open_.size() && !scopes_[open_[depth + 1]].is_loop) ++depth;
  // An open scope joins its parent only when it ends, so what is added to the parent now comes first.
  const Ref ref = add({computation, Kind::Pure}, open_[depth]);
  known_.insert_or_assign(std::move(computation), ref);
  return ref;
}

void ValueGraph::effect(Code code, std::vector<Ref> operands) {
  append({{ValueType::None, std::move(code), std::move(operands)}, Kind::Effect});
}

/// A new Read has nothing in common with the last, so what was computed from that is not found again.
void ValueGraph::renew(Variable variable) {
  VariableInfo& renewed = variables_[static_cast<std::uint32_t>(variable)];
  renewed.current = add({{renewed.type}, Kind::Read, 0, variable}, open_.back());
  renewed_.back().push_back(variable);
}

Variable ValueGraph::declare(Ref initial, bool is_steady) {
  const auto variable = static_cast<Variable>(variables_.size());
  variables_.push_back({.type = (*this)[initial].type, .is_steady = is_steady});
  scopes_[open_.back()].variables.push_back(variable);
  assign(variable, initial);
  return variable;
}

void ValueGraph::assign(Variable variable, Ref value) {
  append({{.operands = {value}}, Kind::Assign, 0, variable});
  renew(variable);
}

bool ValueGraph::may_change(Ref value) const {
  return (*this)[value].kind == Kind::Read && !info((*this)[value].variable).is_steady;
}

Ref ValueGraph::snapshot(Ref value) { return may_change(value) ? ordered({(*this)[value].type, {}, {value}}) : value; }

bool ValueGraph::is_fresh(Ref value) const { return value > last_change_ && (*this)[value].scope == open_.back(); }

int ValueGraph::nested(bool is_loop, const std::function<void()>& body) {
  const int number = static_cast<int>(scopes_.size());
  const Scope& parent = scopes_[open_.back()];
  scopes_.push_back({.is_loop = is_loop, .depth = parent.depth + 1, .loops = parent.loops + (is_loop ? 1 : 0)});
  open_.push_back(number);
  renewed_.emplace_back();
  body();
  std::set<Variable> changed(renewed_.back().begin(), renewed_.back().end());
  renewed_.pop_back();
  open_.pop_back();
  for (const Variable own : scopes_[number].variables) changed.erase(own);
  for (const Variable variable : changed) renew(variable);
  return number;
}

void ValueGraph::when(Ref condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
  std::vector<int> sides = {nested(false, then)};
  if (otherwise) sides.push_back(nested(false, otherwise));
  append({{.operands = {condition}}, Kind::If, 0, {}, std::move(sides)});
}

void ValueGraph::repeat(const std::vector<Variable>& changed, const std::function<Ref()>& body) {
  const int scope = nested(true, [&] {
    for (const Variable variable : changed) renew(variable);
    const Ref goes_on = body();
    effect({{Opcode::BranchIf, 0, unsigned_number(0)}}, {goes_on});
  });
  append({{}, Kind::Loop, 0, {}, {scope}});
}

}  // namespace webkiln::wasm
