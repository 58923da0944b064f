#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "codegen/dialect.h"
#include "codegen/kernel.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {

/// Prints legal expressions as statements, in any dialect.
///
/// Each distinct subexpression is computed once, in the outermost open block that has its variables. An expression
/// that depends on `lane()` is printed as vector code, and whatever has no vector form is printed for each lane.
///
/// To print a Map's body or an epilogue, put variables in place of its axes with `at_indices`, and a `local` in place
/// of its accumulator with `replace`.
class Printer {
 public:
  Printer(const Dialect& dialect, KernelWriter& writer);

  /// Runs over the dialect's lanes.
  [[nodiscard]] const Dim& lane() const { return lane_; }
  [[nodiscard]] const Dialect& dialect() const { return *dialect_; }
  [[nodiscard]] KernelWriter& writer() const { return writer_; }

  /// Stands for an Int32 in [0, extent) that the surrounding text has defined by this point of the current block.
  Dim variable(const std::string& name, const Dim& extent);
  /// Stands for any other value that the surrounding text has defined by this point of the current block.
  Expr local(const std::string& name, ValueType type);
  /// Computes `position`, which lies in [0, extent), here, and hides how from the simplifier.
  Dim opaque(const Expr& position, const Dim& extent);

  /// Print what computes the expression, and give its name or literal. `vector` widens a number to all lanes.
  std::string scalar(const Expr& expr);
  std::string vector(const Expr& expr);

  /// Runs `body` in the first dialect or in its `widened()` form, each of which has its own `lane()`.
  void speak(const Dialect& dialect, const std::function<void()>& body);
  [[nodiscard]] bool suits_wide_lanes(const Expr& expr) const;
  /// True if no part of `expr` would be printed lane by lane.
  bool stays_in_vectors(const Expr& expr);

  void line(const std::string& statement);
  /// Prints a loop whose counter stays within [0, extent). What does not depend on the counter moves out of it.
  void loop(const std::string& begin, const std::string& end, const Dim& extent,
            const std::function<void(const Dim& counter)>& body);
  /// Prints `header { … }`. Nothing moves out of it.
  void block(const std::string& header, const std::function<void()>& body);

  /// Hands over the statements so far. What they computed stays known, so they must come before any later ones.
  std::string take();

 private:
  struct Scope {
    std::string code;
    std::set<int> axes;
    ExprMap<std::string> names;
    bool is_barrier = false;
  };

  const std::set<int>& axes_in(const Expr& expr);
  [[nodiscard]] int lane_axis() const { return lane_.is_constant() ? -1 : lane_.as_atom()->id; }
  bool varies(const Expr& expr);
  std::optional<Expr> first_of_consecutive(const Expr& offset);
  ValueType type_of(const Expr& expr);
  Dim new_axis(const Dim& extent);
  std::string new_name(char prefix);
  std::string define(ValueType type, const std::string& value, bool is_mutable = false);
  void nest(const std::string& header, bool is_barrier, const std::function<void()>& body);

  std::string print(const Expr& expr);
  std::string print_as(const Expr& expr, ValueType type);
  std::string print_here(const Expr& expr);
  std::string print_by_lane(const Expr& expr);
  std::string print_number(const Dim& dim);
  std::string print_index(const Dim& dim);
  std::string print_atom(const Atom& atom);
  std::string print_load(const Expr& load);
  std::string print_branch(const Expr& branch);
  std::string print_reduce(const Expr& reduce);
  std::string print_operation(const Expr& expr);
  std::optional<Expr> uniform_comparison(const Expr& comparison);
  bool sums_by_lanes(const Expr& reduce);
  void fold(const Expr& reduce, const std::string& total, ValueType type, const Expr& begin, const Expr& end);
  Dim fold_by_lanes(const Expr& reduce, const std::string& total, const Dim& done);
  void accumulate(Op combine, const std::string& total, ValueType type, const std::string& term);

  const Dialect& narrow_;
  const Dialect* dialect_;
  KernelWriter& writer_;
  std::vector<Scope> scopes_;
  ExprMap<std::set<int>> axes_;
  std::map<int, std::string> variables_;
  std::vector<std::pair<std::string, ValueType>> locals_;
  int axis_count_ = 0;
  int name_count_ = 0;
  Dim lane_;
};

}  // namespace webkiln
