#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "codegen/wasm/binary.h"

namespace webkiln::wasm {

/// Names a value of a ValueGraph. Its operands have lower numbers.
enum class Ref : std::uint32_t {};
/// Names something that can be assigned.
enum class Variable : std::uint32_t {};

/// Some instructions that take values and leave at most one.
struct Computation {
  ValueType type = ValueType::None;
  Code code;
  /// On the stack when the code starts.
  std::vector<Ref> operands;
  /// The code's first locals, which it only reads.
  std::vector<Ref> captures;
  /// The rest of its locals.
  std::vector<ValueType> scratch;

  auto operator<=>(const Computation&) const = default;
};

/// One function's values, and the order that they are computed in.
///
/// Engines neither share nor hoist much, and V8 keeps the order that it is given. So equal pure computations become
/// one, and leave every loop that they do not depend on. All else stays in the order in which it was added, which is
/// how the caller keeps few registers in use.
class ValueGraph {
 public:
  enum class Kind : std::uint8_t {
    Constant,  ///< Repeated at each use.
    Read,      ///< A variable, between two assignments.
    Pure,
    Ordered,  ///< Stays in its place, unless nothing uses it.
    Effect,
    Assign,
    If,
    Loop,
  };

  struct Node : Computation {
    Kind kind = Kind::Pure;
    int scope = 0;
    /// Of a Read or an Assign.
    Variable variable{};
    /// The scopes of a Loop's body, or of an If's sides.
    std::vector<int> bodies;
  };

  struct Scope {
    bool is_loop = false;
    /// The scopes, and the loops, that it lies in.
    int depth = 0;
    int loops = 0;
    std::vector<Ref> nodes;
    std::vector<Variable> variables;
  };

  struct VariableInfo {
    ValueType type = ValueType::I32;
    /// Whether it keeps its value until its loop's last steps, as a counter does.
    bool is_steady = false;
    Ref current{};
  };

  /// The arguments are the first variables.
  explicit ValueGraph(std::vector<ValueType> parameters);

  [[nodiscard]] Ref argument(std::uint32_t position) const { return read(Variable{position}); }
  Ref constant(ValueType type, Instruction instruction);
  /// It must not trap, nor read memory that the function changes.
  Ref pure(Computation computation);
  Ref ordered(Computation computation) { return append({std::move(computation), Kind::Ordered}); }
  void effect(Code code, std::vector<Ref> operands);

  /// Lasts to the end of the current scope.
  Variable declare(Ref initial, bool is_steady = false);
  void assign(Variable variable, Ref value);
  /// Use the result before the variable is assigned again, or take a `snapshot` of it.
  [[nodiscard]] Ref read(Variable variable) const { return info(variable).current; }
  Ref snapshot(Ref value);

  void when(Ref condition, const std::function<void()>& then, const std::function<void()>& otherwise = nullptr);
  /// Runs `body`, and again while the condition that it gives holds. `changed` are the outer variables that it assigns.
  void repeat(const std::vector<Variable>& changed, const std::function<Ref()>& body);

  /// Whether computing it again, here, would give the same for no more work.
  [[nodiscard]] bool is_fresh(Ref value) const;
  [[nodiscard]] bool may_change(Ref value) const;

  [[nodiscard]] const Node& operator[](Ref ref) const { return nodes_[static_cast<std::uint32_t>(ref)]; }
  [[nodiscard]] const VariableInfo& info(Variable variable) const {
    return variables_[static_cast<std::uint32_t>(variable)];
  }
  [[nodiscard]] const Scope& scope(int number) const { return scopes_[number]; }
  [[nodiscard]] int depth_of(Ref value) const { return scopes_[(*this)[value].scope].depth; }
  [[nodiscard]] std::uint32_t size() const { return nodes_.size(); }
  [[nodiscard]] const std::vector<ValueType>& parameters() const { return parameters_; }

 private:
  Ref add(Node node, int scope);
  Ref append(Node node);
  void renew(Variable variable);
  int nested(bool is_loop, const std::function<void()>& body);
  [[nodiscard]] bool is_open(int scope) const;

  std::vector<ValueType> parameters_;
  std::vector<Node> nodes_;
  std::vector<Scope> scopes_ = {Scope{}};
  /// From the outermost in.
  std::vector<int> open_ = {0};
  std::vector<VariableInfo> variables_;
  /// Those that were renewed in each open scope.
  std::vector<std::vector<Variable>> renewed_ = {{}};
  std::map<Computation, Ref> known_;
  Ref last_change_{};
};

}  // namespace webkiln::wasm
