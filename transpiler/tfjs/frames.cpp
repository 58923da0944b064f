#include "transpiler/tfjs/frames.h"

#include <algorithm>

#include "transpiler/import/limits.h"
#include "transpiler/import/node_error.h"

namespace webkiln::tfjs {
namespace {

std::string frame_name(const NodeDef& enter) {
  const auto found = enter.attributes.find("frame_name");
  const auto* name =
      found == enter.attributes.end() ? nullptr : std::get_if<std::string>(std::get_if<Attribute>(&found->second));
  if (name == nullptr) throw NodeError(Fault::Model, enter.name, enter.op, "the attribute \"frame_name\" is missing");
  return *name;
}

bool are_opposite_sides(Frame first, const Frame& second) {
  if (first.empty() || first.back().kind == Scope::Kind::Loop) return false;
  first.back().kind = first.back().kind == Scope::Kind::Then ? Scope::Kind::Else : Scope::Kind::Then;
  return first == second;
}

}  // namespace

Frames::Frames(const GraphDef& graph) {
  for (const NodeDef& node : graph.nodes) {
    if (!places_.emplace(node.name, Place{.node = &node}).second) {
      throw NodeError(Fault::Model, node.name, node.op, "another node has the same name");
    }
  }
  // In topological order. The nodes of a cycle stay outside all scopes, where scheduling reports them.
  std::map<std::string, std::size_t> awaited;
  std::map<std::string, std::vector<std::string>> followers;
  std::vector<std::string> ready;
  for (const NodeDef& node : graph.nodes) {
    const std::vector<Edge> edges = forward_edges(node);
    for (const Edge& edge : edges) followers[edge.node].push_back(node.name);
    awaited[node.name] = edges.size();
    if (edges.empty()) ready.push_back(node.name);
  }
  while (!ready.empty()) {
    const std::string name = std::move(ready.back());
    ready.pop_back();
    locate(places_.at(name));
    for (const std::string& follower : followers[name]) {
      if (--awaited[follower] == 0) ready.push_back(follower);
    }
  }
}

const NodeDef* Frames::producer(const Edge& edge) const {
  const auto place = places_.find(edge.node);
  return place == places_.end() ? nullptr : place->second.node;
}

Frame Frames::frame_of(const Edge& edge) const {
  const NodeDef* node = producer(edge);
  if (node == nullptr) return {};
  Frame frame = frame_of(*node);
  if (role_of(*node) != Role::BranchSwitch || edge.is_control) return frame;
  // The Switches of one branch may read different copies of its predicate.
  Edge predicate = node->inputs[1];
  while (comes_from(predicate, "Identity") && !producer(predicate)->inputs.empty()) {
    predicate = producer(predicate)->inputs[0];
  }
  frame.push_back({edge.output == 0 ? Scope::Kind::Else : Scope::Kind::Then, predicate.value_name()});
  return frame;
}

bool Frames::comes_from(const Edge& edge, std::string_view op) const {
  return producer(edge) != nullptr && producer(edge)->op == op;
}

bool Frames::comes_from(const Edge& edge, Role role) const {
  return producer(edge) != nullptr && role_of(*producer(edge)) == role;
}

/// The edges from other nodes, but for those that close a loop.
std::vector<Edge> Frames::forward_edges(const NodeDef& node) const {
  std::vector<Edge> edges = node.inputs;
  edges.insert(edges.end(), node.controls.begin(), node.controls.end());
  std::erase_if(edges,
                [&](const Edge& edge) { return producer(edge) == nullptr || comes_from(edge, "NextIteration"); });
  return edges;
}

Role Frames::find_merge_role(const NodeDef& node, bool is_in_loop) const {
  if (node.inputs.size() == 1) return Role::Copy;
  if (node.inputs.size() != 2) return Role::Plain;
  for (const int entry : {0, 1}) {
    const bool enters = comes_from(node.inputs[entry], "Enter") && comes_from(node.inputs[entry], Role::Copy);
    if (is_in_loop && enters && comes_from(node.inputs[1 - entry], "NextIteration")) return Role::LoopMerge;
  }
  return are_opposite_sides(frame_of(node.inputs[0]), frame_of(node.inputs[1])) ? Role::BranchMerge : Role::Plain;
}

Role Frames::find_role(const NodeDef& node, const Frame& frame) const {
  if (node.inputs.empty()) return Role::Plain;
  const bool is_in_loop = !frame.empty() && frame.back().kind == Scope::Kind::Loop;
  if (node.op == "Enter" || node.op == "NextIteration") return Role::Copy;
  if (node.op == "Merge") return find_merge_role(node, is_in_loop);
  if (node.op == "LoopCond" && is_in_loop) return Role::LoopCondition;
  if (node.op == "Exit" && is_in_loop && comes_from(node.inputs[0], Role::LoopSwitch)) return Role::LoopExit;
  if (node.op != "Switch" || node.inputs.size() != 2) return Role::Plain;
  return comes_from(node.inputs[1], Role::LoopCondition) ? Role::LoopSwitch : Role::BranchSwitch;
}

void Frames::locate(Place& place) const {
  const NodeDef& node = *place.node;
  for (const Edge& edge : forward_edges(node)) {
    Frame frame = frame_of(edge);
    if (frame.size() > place.frame.size()) place.frame = std::move(frame);
    place.stage = std::max(place.stage, stage_of(*producer(edge)));
  }
  place.role = find_role(node, place.frame);
  if (place.role == Role::BranchMerge || place.role == Role::LoopExit) {
    place.frame = frame_of(node.inputs[0]);
    if (!place.frame.empty()) place.frame.pop_back();
    ++place.stage;
  } else if (node.op == "Enter") {
    place.frame.push_back({Scope::Kind::Loop, frame_name(node)});
  }
  if (place.frame.size() > kMaxNesting)
    refuse("branches and loops are nested past the limit of {} levels", kMaxNesting);
}

}  // namespace webkiln::tfjs
