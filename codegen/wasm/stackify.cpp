#include "codegen/wasm/stackify.h"

#include <algorithm>
#include <set>

namespace webkiln::wasm {
namespace {

using Kind = ValueGraph::Kind;

/// A tree is written by recursion, so a long chain of steps is cut into several.
constexpr int kTallestTree = 32;

class Stackifier {
 public:
  explicit Stackifier(const ValueGraph& graph) : graph_(graph), uses_(graph.size()), types_(graph.parameters()) {}

  Function run() {
    count_uses();
    const std::size_t parameter_count = types_.size();
    for (std::uint32_t i = 0; i < parameter_count; ++i) variables_.emplace(Variable{i}, i);
    write_scope(0);
    return {{graph_.parameters()}, {types_.begin() + parameter_count, types_.end()}, std::move(code_)};
  }

 private:
  struct Use {
    /// Those that have not been written yet.
    int count = 0;
    bool is_captured = false;
    /// The scope of some user.
    int scope = 0;
    /// Whether it is computed right where its one user needs it, and so has no local.
    bool is_in_place = false;
    /// Of the tree that it is in: the steps from here to its root.
    int height = 0;
    std::uint32_t local = 0;
  };

  Use& use(Ref ref) { return uses_[static_cast<std::uint32_t>(ref)]; }
  bool is_needed(Ref ref) { return graph_[ref].type == ValueType::None || use(ref).count > 0; }

  void count_uses() {
    for (std::uint32_t number = graph_.size(); number-- > 0;) {
      const Ref ref{number};
      if (!is_needed(ref)) continue;
      const ValueGraph::Node& node = graph_[ref];
      use(ref).is_in_place = can_wait(ref);
      if (!use(ref).is_in_place) use(ref).height = 0;
      for (const Ref operand : node.operands) {
        ++use(operand).count;
        use(operand).scope = node.scope;
        use(operand).height = use(ref).height + 1;
      }
      for (const Ref capture : node.captures) {
        ++use(capture).count;
        use(capture).is_captured = true;
      }
    }
  }

  bool has_one_user(Ref ref) { return use(ref).count == 1 && !use(ref).is_captured; }

  /// Index arithmetic waits for its user. Floats do not, since a sum that waited would hold all its terms in registers.
  bool can_wait(Ref ref) {
    const ValueGraph::Node& node = graph_[ref];
    const auto may_change = [&](Ref input) { return graph_.may_change(input); };
    return node.kind == Kind::Pure && node.type == ValueType::I32 && has_one_user(ref) &&
           use(ref).scope == node.scope && use(ref).height < kTallestTree &&
           std::ranges::none_of(node.operands, may_change) && std::ranges::none_of(node.captures, may_change);
  }

  /// Takes from the end of `steps` those that only compute the operands of `user`, in the order that it needs them.
  void gather_operands(Ref user, std::vector<Ref>& steps, int height) {
    const std::vector<Ref>& operands = graph_[user].operands;
    for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
      if (steps.empty() || steps.back() != *operand || !has_one_user(*operand) || height == kTallestTree) continue;
      steps.pop_back();
      use(*operand).is_in_place = true;
      gather_operands(*operand, steps, height + 1);
    }
  }

  void write_scope(int number) {
    const ValueGraph::Scope& scope = graph_.scope(number);
    std::vector<Ref> steps;
    for (const Ref ref : scope.nodes) {
      if (is_needed(ref) && !use(ref).is_in_place) steps.push_back(ref);
    }
    std::vector<Ref> roots;
    while (!steps.empty()) {
      roots.push_back(steps.back());
      steps.pop_back();
      gather_operands(roots.back(), steps, 0);
    }
    for (auto root = roots.rbegin(); root != roots.rend(); ++root) write_root(*root);
    for (const Variable variable : scope.variables) free_.insert(variables_.at(variable));
  }

  void write_root(Ref ref) {
    const ValueGraph::Node& node = graph_[ref];
    compute(ref);
    if (node.type != ValueType::None) {
      use(ref).local = new_local(node.type);
      code_.push_back({Opcode::LocalSet, use(ref).local});
    } else if (node.kind == Kind::Assign) {
      if (!variables_.contains(node.variable))
        variables_.emplace(node.variable, new_local(graph_.info(node.variable).type));
      code_.push_back({Opcode::LocalSet, variables_.at(node.variable)});
    } else if (!node.bodies.empty()) {
      write_bodies(node);
    }
  }

  void write_bodies(const ValueGraph::Node& node) {
    const bool is_loop = node.kind == Kind::Loop;
    code_.push_back({is_loop ? Opcode::Loop : Opcode::If, 0, {static_cast<char>(ValueType::None)}});
    if (is_loop) free_after_loop_.emplace_back();
    for (const int body : node.bodies) {
      if (body != node.bodies.front()) code_.push_back({Opcode::Else});
      write_scope(body);
    }
    code_.push_back({Opcode::End});
    if (!is_loop) return;
    free_.merge(free_after_loop_.back());
    free_after_loop_.pop_back();
  }

  void compute(Ref ref) {
    const ValueGraph::Node& node = graph_[ref];
    for (const Ref operand : node.operands) {
      push(operand);
      release(operand);
    }
    std::vector<std::uint32_t> scratch;
    for (const ValueType type : node.scratch) scratch.push_back(new_local(type));
    for (const Instruction& instruction : node.code) {
      if (!names_local(instruction)) {
        code_.push_back(instruction);
      } else if (instruction.index < node.captures.size()) {
        push(node.captures[instruction.index]);
      } else {
        code_.push_back({instruction.opcode, scratch.at(instruction.index - node.captures.size())});
      }
    }
    free_.insert(scratch.begin(), scratch.end());
    for (const Ref capture : node.captures) release(capture);
  }

  void push(Ref ref) {
    const ValueGraph::Node& node = graph_[ref];
    if (node.kind == Kind::Constant || use(ref).is_in_place) return compute(ref);
    const std::uint32_t local = node.kind == Kind::Read ? variables_.at(node.variable) : use(ref).local;
    if (!code_.empty() && code_.back() == Instruction{Opcode::LocalSet, local}) {
      code_.back().opcode = Opcode::LocalTee;
    } else {
      code_.push_back({Opcode::LocalGet, local});
    }
  }

  void release(Ref ref) {
    const ValueGraph::Node& node = graph_[ref];
    if (node.kind == Kind::Constant || node.kind == Kind::Read || use(ref).is_in_place || --use(ref).count > 0) return;
    // The next pass of a loop needs what came from outside it again.
    const std::size_t loops = graph_.scope(node.scope).loops;
    (loops < free_after_loop_.size() ? free_after_loop_[loops] : free_).insert(use(ref).local);
  }

  std::uint32_t new_local(ValueType type) {
    const auto found = std::ranges::find_if(free_, [&](std::uint32_t local) { return types_[local] == type; });
    if (found != free_.end()) return free_.extract(found).value();
    types_.push_back(type);
    return types_.size() - 1;
  }

  const ValueGraph& graph_;
  std::vector<Use> uses_;
  Code code_;
  /// Of all locals, the parameters first.
  std::vector<ValueType> types_;
  std::map<Variable, std::uint32_t> variables_;
  std::set<std::uint32_t> free_;
  /// For each open loop.
  std::vector<std::set<std::uint32_t>> free_after_loop_;
};

}  // namespace

Function stackify(const ValueGraph& graph) { return Stackifier(graph).run(); }

}  // namespace webkiln::wasm
