#include "transpiler/import/schedule.h"

#include <unordered_map>

#include "transpiler/import/node_error.h"

namespace webkiln {
namespace {

/// A node's inputs, and what its subgraphs capture.
std::vector<std::string> names_read(ModelNode& node) {
  std::vector<std::string> names = node.inputs;
  for (auto& [key, attribute] : node.attributes) {
    const auto* subgraph = std::get_if<std::shared_ptr<ModelGraph>>(&attribute);
    if (subgraph == nullptr) continue;
    std::set<std::string> captured = schedule(**subgraph);
    for (const Declaration& input : (*subgraph)->inputs) captured.erase(input.name);
    names.insert(names.end(), captured.begin(), captured.end());
  }
  std::erase(names, "");
  return names;
}

class Scheduler {
 public:
  explicit Scheduler(ModelGraph& graph) : nodes_(graph.nodes), needs_(nodes_.size()), states_(nodes_.size()) {
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      for (const std::string& name : nodes_[n].outputs) {
        if (!name.empty() && !producers_.emplace(name, n).second) {
          complain(n, text("\"{}\" is defined twice; every value needs a name of its own", name));
        }
      }
    }
  }

  /// Marks every node that `output` depends on.
  void demand(const std::string& output) {
    std::vector<std::size_t> pending;
    note(output, pending);
    while (!pending.empty()) {
      const std::size_t n = pending.back();
      pending.pop_back();
      if (states_[n] != State::Unneeded) continue;
      states_[n] = State::Needed;
      for (const std::string& name : names_read(nodes_[n])) note(name, needs_[n]);
      pending.insert(pending.end(), needs_[n].begin(), needs_[n].end());
    }
  }

  std::set<std::string> finish() {
    std::vector<ModelNode> ordered;
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (states_[n] == State::Needed) place(n, ordered);
    }
    nodes_ = std::move(ordered);
    return std::move(undefined_);
  }

 private:
  enum class State : std::uint8_t { Unneeded, Needed, Waiting, Placed };

  [[noreturn]] void complain(std::size_t n, std::string_view problem) const {
    throw NodeError(Fault::Model, nodes_[n].name, nodes_[n].type, problem);
  }

  void note(const std::string& name, std::vector<std::size_t>& needs) {
    if (const auto producer = producers_.find(name); producer != producers_.end()) {
      needs.push_back(producer->second);
    } else {
      undefined_.insert(name);
    }
  }

  /// A depth-first walk with its own stack, since a chain of nodes may be longer than the call stack allows.
  void place(std::size_t root, std::vector<ModelNode>& ordered) {
    std::vector<std::size_t> waiting{root};
    while (!waiting.empty()) {
      const std::size_t n = waiting.back();
      states_[n] = State::Waiting;
      if (needs_[n].empty()) {
        states_[n] = State::Placed;
        ordered.push_back(std::move(nodes_[n]));
        waiting.pop_back();
        continue;
      }
      const std::size_t need = needs_[n].back();
      needs_[n].pop_back();
      if (states_[need] == State::Waiting) complain(need, "it depends on its own output: the graph has a cycle");
      if (states_[need] == State::Needed) waiting.push_back(need);
    }
  }

  std::vector<ModelNode>& nodes_;
  std::unordered_map<std::string, std::size_t> producers_;
  std::vector<std::vector<std::size_t>> needs_;
  std::vector<State> states_;
  std::set<std::string> undefined_;
};

}  // namespace

std::set<std::string> schedule(ModelGraph& graph) {
  Scheduler scheduler(graph);
  for (const Declaration& output : graph.outputs) scheduler.demand(output.name);
  for (const std::string& effect : graph.effects) scheduler.demand(effect);
  return scheduler.finish();
}

}  // namespace webkiln
