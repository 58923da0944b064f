#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "codegen/kernel.h"
#include "codegen/statements/features.h"
#include "codegen/statements/statement.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln::code {

/// Builds one function of a kernel, and lowers legal Exprs to its statements.
///
/// Each distinct subexpression is computed once, in the outermost open block that has its variables. An Expr that
/// depends on `lane()` becomes vector code, and whatever has no vector form is computed for each lane.
///
/// To lower a Map's body or an epilogue, put an `index` in place of each of its axes with `at_indices`, and a `local`
/// in place of its accumulator with `replace`.
class FunctionBuilder {
 public:
  using Body = std::function<void()>;
  using LoopBody = std::function<void(const Dim& counter)>;

  FunctionBuilder(const Features& features, KernelWriter& writer);

  [[nodiscard]] const Features& features() const { return features_; }
  [[nodiscard]] const Graph& graph() const { return writer_.graph(); }
  Formula parameter(const Dim& dim) { return writer_.parameter(dim); }
  /// One of the kernel's operands, for loads or stores of `element`s.
  Formula buffer(Value value, DType element);
  Formula output(DType element) { return buffer(writer_.output(), element); }

  /// Gives the function its next argument.
  Formula argument(std::string name, Type type);
  /// Gives it an Int32 in [0, extent), as an `index`.
  Dim index_argument(std::string name, const Dim& extent) { return index(argument(std::move(name), kInt), extent); }

  // From formulas to Exprs. What uses the result stays in the current block.

  /// Stands for an Int32 in [0, extent).
  Dim index(Formula value, const Dim& extent);
  /// Stands for any number or vector. Each use evaluates the formula again.
  Expr local(Formula value);
  /// Computes `position`, which lies in [0, extent), here, and hides how from the simplifier.
  Dim opaque(const Expr& position, const Dim& extent);

  // From Exprs to formulas. They add the statements that compute the Expr, and give what then stands for it.

  Formula scalar(const Expr& expr);
  /// Widens a number to all lanes.
  Formula vector(const Expr& expr);

  // Vectors.

  [[nodiscard]] int lanes() const { return lanes_; }
  /// Runs over the lanes.
  [[nodiscard]] const Dim& lane() const { return lane_; }
  /// Runs `body` with vectors of the target's `lanes` or `wide_lanes`, each of which has its own `lane()`.
  void with_lanes(int lanes, const Body& body);
  [[nodiscard]] bool suits_wide_lanes(const Expr& expr) const;
  /// True if no part of `expr` would be computed lane by lane.
  bool stays_in_vectors(const Expr& expr);

  // Statements, which go at the end of the current block.

  void add(Statement statement) { scopes_.back().block.push_back(std::move(statement)); }
  /// These two give the variable. Without a name it gets a number.
  Formula let(Formula value, std::string name = "") { return define(std::move(value), std::move(name), false); }
  Formula let_mutable(Formula value, std::string name = "") { return define(std::move(value), std::move(name), true); }
  /// total = total `combine` term.
  void accumulate(Op combine, const Formula& total, Formula term);
  void store(Formula pointer, Formula offset, Formula value);
  /// Ends the function, and settles its result's type.
  void return_value(Formula value);
  /// A loop whose counter stays within [0, extent). What does not depend on the counter moves out of it.
  void loop(Formula begin, Formula end, const Dim& extent, const LoopBody& body);
  /// The same, but nothing moves out of it.
  void closed_loop(std::string counter, Formula begin, Formula end, int step, const Dim& extent, const LoopBody& body);
  /// An If. Nothing moves out of it.
  void when(Formula condition, const Body& then, const Body& otherwise = nullptr);

  /// Hands over the function, verified.
  [[nodiscard]] Function finish(std::string name);

 private:
  struct Scope {
    Block block;
    /// The axes that stand for what this block defines.
    std::set<int> axes;
    ExprMap<Formula> known;
    /// Whether everything stays inside, whatever it depends on.
    bool is_closed = false;
  };

  // function_builder.cpp: variables, blocks, and where each Expr is computed.
  Dim new_axis(const Dim& extent);
  Variable new_variable(std::string name, char prefix);
  Formula define(Formula value, std::string name, bool is_mutable);
  Block nested(bool is_closed, const Body& body);
  void add_loop(Loop loop, bool is_closed, const Dim& extent, const LoopBody& body);
  const std::set<int>& axes_in(const Expr& expr);
  Formula lower(const Expr& expr);
  Formula lower_as(const Expr& expr, int lanes);

  // lower_expr.cpp: the statements of each kind of Expr.
  Formula lower_here(const Expr& expr);
  Formula lower_by_lane(const Expr& expr);
  Formula lower_number(const Dim& dim);
  Formula lower_index(const Dim& dim);
  Formula lower_atom(const Atom& atom);
  Formula lower_load(const Expr& load);
  Formula lower_branch(const Expr& branch);
  Formula lower_reduce(const Expr& reduce);
  Formula lower_operation(const Expr& expr);
  void fold(const Expr& reduce, const Formula& total, const Expr& begin, const Expr& end);
  Dim fold_by_lanes(const Expr& reduce, const Formula& total, const Dim& done);

  // vectorize.cpp: what can be done for all lanes at once.
  [[nodiscard]] int lane_axis() const { return lane_.is_constant() ? -1 : lane_.as_atom()->id; }
  bool varies(const Expr& expr) { return axes_in(expr).contains(lane_axis()); }
  Type type_of(const Expr& expr) { return {expr.type(), varies(expr) ? lanes_ : 1}; }
  static bool makes_vectors(DType type) { return type == DType::Bool || bit_width(type) == 32; }
  std::optional<Expr> first_of_consecutive(const Expr& offset);
  std::optional<Expr> uniform_comparison(const Expr& comparison);
  bool sums_by_lanes(const Expr& reduce);

  Features features_;
  KernelWriter& writer_;
  Function function_;
  std::vector<Scope> scopes_;
  ExprMap<std::set<int>> axes_;
  std::map<int, Formula> indices_;
  std::vector<Formula> locals_;
  int axis_count_ = 0;
  int name_count_ = 0;
  int lanes_;
  Dim lane_;
};

using BuildFunction = std::function<void(FunctionBuilder&)>;

Function build_function(const Features& features, KernelWriter& writer, std::string name, const BuildFunction& build);

}  // namespace webkiln::code
