#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "transpiler/ir/expr.h"

// Traversals of expressions. Each visits a shared subexpression once.

namespace webkiln {

struct ExprHash {
  std::size_t operator()(const Expr& expr) const { return static_cast<std::size_t>(expr->identity.number); }
};
struct ExprEqual {
  bool operator()(const Expr& a, const Expr& b) const { return same(a, b); }
};
/// Keyed by structure. It cannot be iterated over, since its order differs from one compilation to the next.
template <typename Mapped>
struct ExprMap : std::unordered_map<Expr, Mapped, ExprHash, ExprEqual> {
  using std::unordered_map<Expr, Mapped, ExprHash, ExprEqual>::unordered_map;
  void begin() const = delete;
  void cbegin() const = delete;
};

/// Visits operands before their users.
void walk(const Expr& root, const std::function<void(const Expr&)>& visit);
bool any_of(const Expr& root, const std::function<bool(const Expr&)>& matches);
bool contains(const Expr& root, Op op);
/// The distinct Loads, in order of first use.
std::vector<Expr> loads_of(const Expr& root);
/// The values that those Loads read.
std::set<Value> sources_of(const Expr& root);
/// The one operation that takes the accumulator as an operand, if only one does.
std::optional<Expr> only_user_of_accumulator(const Expr& root);
int node_count(const Expr& root);
/// The axes that the expression depends on and that no Reduce inside it binds.
std::set<int> free_axes(const Expr& root);
ExprMap<std::set<int>> free_axes_by_node(const Expr& root);
bool has_symbol(const Expr& root);

/// Rebuilds from the leaves up. `rule` sees each node with its operands already rewritten, and its result is final.
Expr rewrite(const Expr& root, const std::function<std::optional<Expr>(const Expr&)>& rule);
/// Replaces every occurrence of `from`.
Expr replace(const Expr& root, const Expr& from, const Expr& to);
/// Replaces symbols and axes inside every Index.
Expr substitute(const Expr& root, const Substitution& replacement);
/// Replaces one axis.
Expr with_axis(const Expr& root, int axis_id, const Dim& position);
/// Replaces axis `n` by `indices[n]`, all at once. This is how a Map's body is read at some position.
Expr at_indices(const Expr& root, const std::vector<Expr>& indices);
inline std::vector<Expr> as_exprs(const std::vector<Dim>& index) { return {index.begin(), index.end()}; }
inline constexpr int kFirstCanonicalAxis = 1 << 30;
/// Numbers the reduction axes by nesting depth, so that equal computations compare equal. The result is for comparing
/// and printing: it must not go back into a graph, where each reduction has an axis of its own.
Expr with_canonical_reductions(const Expr& root);

/// The value of a Constant or constant Index, as a double.
std::optional<double> constant_value(const Expr& expr);
/// The expression as a Dim, if it is integer arithmetic on Dims, or exact float arithmetic that ends in a whole number.
std::optional<Dim> to_dim(const Expr& expr);

}  // namespace webkiln
