#include "transpiler/ir/expr_walk.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using ExprSet = std::unordered_set<Expr, ExprHash, ExprEqual>;
using Rule = std::function<std::optional<Expr>(const Expr&)>;

/// Calls `finish` on each node that `enter` accepts, after its operands. It does not recurse, as depth has no limit.
template <typename Enter, typename Finish>
void in_post_order(const Expr& root, const Enter& enter, const Finish& finish) {
  struct Visit {
    const Expr* expr;
    std::size_t next_operand;
  };
  constexpr std::size_t kUsualDepth = 16;
  std::vector<Visit> path;
  path.reserve(kUsualDepth);
  if (enter(root)) path.push_back({&root, 0});
  while (!path.empty()) {
    const Expr& expr = *path.back().expr;
    if (const std::size_t next = path.back().next_operand++; next == expr->operands.size()) {
      path.pop_back();
      finish(expr);
    } else if (enter(expr.operand(next))) {
      path.push_back({&expr.operand(next), 0});
    }
  }
}

/// `done` has the results of the node's operands.
Expr rewrite_node(const Expr& expr, const Rule& rule, const ExprMap<Expr>& done) {
  std::vector<Expr> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) operands.push_back(done.at(operand));
  Expr result = expr;
  bool settled = false;
  if (!std::ranges::equal(operands, expr->operands, same)) {
    result = with_operands(expr, operands);
    // Simplifying may hand back an operand, which the rule has had its turn on, or a new leaf made of such.
    settled = result->operands.size() != operands.size() || result.op() != expr.op() ||
              std::ranges::any_of(operands, [&](const Expr& operand) { return same(operand, result); });
  }
  return settled ? result : rule(result).value_or(result);
}

/// `done` holds results that are given beforehand.
Expr rewrite_all(const Expr& root, const Rule& rule, ExprMap<Expr> done) {
  in_post_order(
      root, [&](const Expr& expr) { return !done.contains(expr); },
      [&](const Expr& expr) { done.emplace(expr, rewrite_node(expr, rule, done)); });
  return done.at(root);
}

/// Spells `dim` out in scalar operations, for when some of its axes are replaced by data.
Expr expand(const Dim& dim, const std::vector<Expr>& indices);

Expr expand_atom(const AtomRef& atom, const std::vector<Expr>& indices) {
  if (atom->kind == Atom::Kind::Axis && std::cmp_less(atom->id, indices.size())) return indices[atom->id];
  if (is_variable(*atom) || !atom->has_axis) return dim_of(atom);
  const Expr left = expand(atom->left, indices);
  const Expr right = expand(atom->right, indices);
  switch (atom->kind) {
    case Atom::Kind::Min: return min(left, right);
    case Atom::Kind::Max: return max(left, right);
    case Atom::Kind::Broadcast: return select(equal(left, 1), right, left);
    default:
      if (bounds(atom->left).low >= 0 && bounds(atom->right).low >= 0) return left / right;
      return left / right - cast(DType::Int32, ~equal(left % right, 0) & less(left ^ right, 0));
  }
}

Expr expand(const Dim& dim, const std::vector<Expr>& indices) {
  Dim known = dim.constant();
  Expr unknown = 0;
  for (const Term& term : dim.terms()) {
    Expr product = term.coefficient;
    for (const AtomRef& atom : term.factors) product = product * expand_atom(atom, indices);
    if (product.op() == Op::Index) {
      known = known + product->dim;
    } else {
      unknown = unknown + product;
    }
  }
  return unknown + known;
}

}  // namespace

void walk(const Expr& root, const std::function<void(const Expr&)>& visit) {
  ExprSet seen;
  in_post_order(root, [&](const Expr& expr) { return seen.insert(expr).second; }, visit);
}

bool any_of(const Expr& root, const std::function<bool(const Expr&)>& matches) {
  bool found = false;
  walk(root, [&](const Expr& expr) { found = found || matches(expr); });
  return found;
}

bool contains(const Expr& root, Op op) {
  return any_of(root, [op](const Expr& expr) { return expr.op() == op; });
}

std::vector<Expr> loads_of(const Expr& root) {
  std::vector<Expr> loads;
  walk(root, [&](const Expr& expr) {
    if (expr.op() == Op::Load) loads.push_back(expr);
  });
  return loads;
}

std::set<Value> sources_of(const Expr& root) {
  std::set<Value> sources;
  for (const Expr& load : loads_of(root)) sources.insert(load->source);
  return sources;
}

std::optional<Expr> only_user_of_accumulator(const Expr& root) {
  std::vector<Expr> users;
  walk(root, [&](const Expr& expr) {
    if (std::ranges::any_of(expr->operands, [](const Expr& x) { return x.op() == Op::Accumulator; })) {
      users.push_back(expr);
    }
  });
  return users.size() == 1 ? std::optional(users[0]) : std::nullopt;
}

int node_count(const Expr& root) {
  int count = 0;
  walk(root, [&](const Expr&) { ++count; });
  return count;
}

std::set<int> free_axes(const Expr& root) { return free_axes_by_node(root).at(root); }

ExprMap<std::set<int>> free_axes_by_node(const Expr& root) {
  ExprMap<std::set<int>> axes_of_node;
  walk(root, [&](const Expr& expr) {
    std::set<int> axes;
    for (const Expr& operand : expr->operands) {
      const std::set<int>& inner = axes_of_node.at(operand);
      axes.insert(inner.begin(), inner.end());
    }
    for_each_variable(expr->dim, [&](const Atom& atom) {
      if (atom.kind != Atom::Kind::Axis) return;
      if (expr.op() == Op::Reduce) {
        axes.erase(atom.id);
      } else {
        axes.insert(atom.id);
      }
    });
    axes_of_node.emplace(expr, std::move(axes));
  });
  return axes_of_node;
}

Expr rewrite(const Expr& root, const Rule& rule) { return rewrite_all(root, rule, {}); }

Expr replace(const Expr& root, const Expr& from, const Expr& to) {
  ExprMap<Expr> given;
  given.emplace(from, to);
  return rewrite_all(root, [](const Expr&) { return std::nullopt; }, std::move(given));
}

Expr substitute(const Expr& root, const Substitution& replacement) {
  return rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() == Op::Index) return substitute(expr->dim, replacement);
    if (expr.op() != Op::Reduce) return std::nullopt;
    const Atom& axis = *expr->dim.as_atom();
    return reduce(expr->combine, Dim::axis(axis.id, substitute(axis.left, replacement)), expr.operand(0),
                  expr.operand(1));
  });
}

Expr at_indices(const Expr& root, const std::vector<Expr>& indices) {
  return rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Index || !has_axis(expr->dim)) return std::nullopt;
    bool needs_data = false;
    const Dim substituted = substitute(expr->dim, [&](const Atom& atom) -> std::optional<Dim> {
      if (atom.kind != Atom::Kind::Axis || std::cmp_greater_equal(atom.id, indices.size())) return std::nullopt;
      needs_data = needs_data || indices[atom.id].op() != Op::Index;
      return indices[atom.id]->dim;
    });
    return needs_data ? expand(expr->dim, indices) : Expr(substituted);
  });
}

Expr with_canonical_reductions(const Expr& root) {
  return rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Reduce) return std::nullopt;
    int id = kFirstCanonicalAxis;
    walk(expr.operand(0), [&](const Expr& inner) {
      if (inner.op() == Op::Reduce) id = std::max(id, inner->dim.as_atom()->id + 1);
    });
    const Atom& old_axis = *expr->dim.as_atom();
    const Dim axis = Dim::axis(id, old_axis.left);
    return reduce(expr->combine, axis, with_axis(expr.operand(0), old_axis.id, axis), expr.operand(1));
  });
}

bool has_symbol(const Expr& root) {
  return any_of(root, [](const Expr& expr) {
    bool found = false;
    for_each_variable(expr->dim, [&](const Atom& atom) { found = found || atom.kind == Atom::Kind::Symbol; });
    return found;
  });
}

Expr with_axis(const Expr& root, int axis_id, const Dim& position) {
  return substitute(root, [&](const Atom& atom) {
    return atom.kind == Atom::Kind::Axis && atom.id == axis_id ? std::optional(position) : std::nullopt;
  });
}

std::optional<double> constant_value(const Expr& expr) {
  if (expr.op() == Op::Index && expr->dim.is_constant()) return static_cast<double>(expr->dim.constant());
  if (expr.op() != Op::Constant) return std::nullopt;
  return is_float(expr.type()) ? expr->real : static_cast<double>(expr->integer);
}

}  // namespace webkiln
