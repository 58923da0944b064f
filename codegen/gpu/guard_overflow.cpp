#include "codegen/gpu/guard_overflow.h"

#include <algorithm>
#include <set>

#include "codegen/gpu/refusal.h"
#include "codegen/legalize.h"
#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/ranges.h"

namespace webkiln {
namespace {

constexpr const char* kMessage = "a 64-bit integer does not fit in a GPU's 32 bits; use the wasm or js backend";

Expr never() { return integer_constant(DType::Bool, 0); }
Range word_range(DType type) { return range_of(legal_type(type, IntegerWidth::Only32)); }

/// The low word of such a result depends only on the low words of its operands.
bool is_modular(const Expr& expr) {
  const Op op = expr.op() == Op::Reduce ? expr->combine : expr.op();
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::And || op == Op::Or ||
         op == Op::Xor || op == Op::Not;
}

/// Whether the 32-bit result of `expr` is wrong, given that its operands are right.
Expr wraps(const Expr& expr) {
  const auto real = [](const Expr& x) { return cast(DType::Float32, x); };
  const Expr& first = expr.operand(0);
  const Expr& last = expr->operands.back();
  // Wrapping moves a result by 2^32 or more, which is far past what floats lose to rounding.
  const auto differs_from = [&](const Expr& roughly) { return less(0x1p31, abs(roughly - real(expr))); };
  switch (expr.op()) {
    case Op::Cast: return less(0x1p31, abs(first)) | equal(first, 0x1p31);
    case Op::Div: return equal(first, INT32_MIN) & equal(last, -1);
    case Op::Neg:
    case Op::Abs: return equal(first, INT32_MIN);
    case Op::Reduce:
      // The least or greatest of nothing is an end of the 64-bit type.
      if (expr->combine == Op::Min || expr->combine == Op::Max) return less_equal(last, 0);
      return differs_from(reduce(expr->combine, expr->dim, real(first), last));
    default: return differs_from(binary(expr.op(), real(first), real(last)));
  }
}

/// A bound on the size of `dim` at every position, in terms of symbols alone.
std::optional<Dim> magnitude_bound(const Dim& dim) {
  if (!has_axis(dim)) return max(dim, -dim);
  Dim sum = std::abs(dim.constant());
  for (const Term& term : dim.terms()) {
    Dim product = std::abs(term.coefficient);
    for (const AtomRef& atom : term.factors) {
      if (atom->has_axis && atom->kind != Atom::Kind::Axis) return std::nullopt;
      product = product * (atom->has_axis ? max(atom->left - 1, 0) : max(dim_of(atom), -dim_of(atom)));
    }
    sum = sum + product;
  }
  return sum;
}

/// Works out when an expression's value is spoiled by a 64-bit integer that does not fit.
class Overflow {
 public:
  Overflow(const Graph& graph, ValueRanges& ranges) : graph_(graph), ranges_(ranges) {}

  /// What must also fit in a word. Arithmetic on extents and positions goes here, as it needs no shader to check it.
  [[nodiscard]] const std::set<Dim>& magnitudes() const { return magnitudes_; }

  /// A Bool that loads only what `expr` loads. With `low_word`, the user of `expr` keeps no more than that of it.
  Expr of(const Expr& expr, bool low_word = false) {
    ExprMap<Expr>& known = low_word ? in_low_word_ : in_full_;
    if (const auto found = known.find(expr); found != known.end()) return found->second;
    const bool is_excused = low_word && is_modular(expr);
    Expr spoiled = of_operands(expr, is_excused);
    if (!is_excused && needs_guard(expr)) spoiled = spoiled | wraps(expr);
    return known.emplace(expr, spoiled).first->second;
  }

 private:
  Expr of_operands(const Expr& expr, bool low_word) {
    if (expr.op() == Op::Select || expr.op() == Op::Branch) {
      return of(expr.operand(0)) | branch(expr.operand(0), of(expr.operand(1)), of(expr.operand(2)));
    }
    if (expr.op() == Op::Reduce) {
      const Expr flags = cast(DType::Int32, of(expr.operand(0), low_word));
      const Expr anywhere = same(flags, 0) ? never() : less(0, reduce(Op::Max, expr->dim, flags, expr.operand(1)));
      return of(expr.operand(1)) | anywhere;
    }
    const bool narrows = expr.op() == Op::Cast && is_integer(expr.type()) && !is_wide(expr.type());
    Expr spoiled = never();
    for (const Expr& operand : expr->operands) spoiled = spoiled | of(operand, low_word || narrows);
    return spoiled;
  }

  bool needs_guard(const Expr& expr) {
    if (!can_grow(expr)) return false;
    const auto on_gpu = [this](Value source) {
      const Range range = ranges_.of(source);
      const Range word = word_range(graph_[source].dtype);
      return Range{std::clamp(range.low, word.low, word.high), std::clamp(range.high, word.low, word.high)};
    };
    if (range_of(expr, on_gpu).lies_in(word_range(expr.type()))) return false;
    const std::optional<Dim> dim = to_dim(expr);
    const std::optional<Dim> magnitude = dim ? magnitude_bound(*dim) : std::nullopt;
    if (magnitude) magnitudes_.insert(*magnitude);
    return !magnitude;
  }

  const Graph& graph_;
  ValueRanges& ranges_;
  ExprMap<Expr> in_full_;
  ExprMap<Expr> in_low_word_;
  std::set<Dim> magnitudes_;
};

/// The fault word for `spoiled` at any position of the axes that it depends on.
Expr fault_word(Graph& graph, const Expr& spoiled) {
  const std::set<int> free = free_axes(spoiled);
  std::map<int, Dim> extents;
  walk(spoiled, [&](const Expr& part) {
    for_each_variable(part->dim, [&](const Atom& atom) {
      if (atom.kind == Atom::Kind::Axis && free.contains(atom.id)) extents.emplace(atom.id, atom.left);
    });
  });
  Shape shape;
  for (const auto& [id, extent] : extents) shape.push_back(extent);
  const Dim offset = graph.new_axis(element_count(shape));
  const Index position = unflatten(offset, shape);
  Expr word = select(spoiled, 0, kNoFault);
  std::size_t next = 0;
  for (const auto& [id, extent] : extents) word = with_axis(word, id, position[next++]);
  return reduce(Op::Max, offset, word, element_count(shape));
}

void guard_region(Graph& graph, Region& region, const Placement& placement, ValueRanges& ranges) {
  std::vector<Node> nodes;
  ExprMap<bool> guarded;
  std::set<Dim> checked;
  const auto add_guards = [&](const Expr& expr, const std::vector<Origin>& origins) {
    Overflow overflow(graph, ranges);
    const Expr spoiled = overflow.of(expr);
    for (const Dim& magnitude : overflow.magnitudes()) {
      if (checked.insert(magnitude).second)
        nodes.push_back({Check{1 - is_less(INT32_MAX, magnitude), kMessage, {}}, {}, {}, origins});
    }
    if (same(spoiled, never()) || !guarded.emplace(with_canonical_reductions(spoiled), true).second) return;
    const Value word = graph.new_value(DType::Int32, {1});
    nodes.push_back({Map{fault_word(graph, spoiled)}, {}, {word}, origins});
    nodes.push_back({Guard{kMessage, {}}, {word}, {}, origins});
  };
  for (Node& node : region.nodes) {
    if (!node.outputs.empty() && !placement.on_host.contains(node.outputs[0])) {
      for (const Expr* expr : exprs_of(node)) {
        if (any_of(*expr, can_grow)) add_guards(*expr, node.origins);
      }
    }
    nodes.push_back(std::move(node));
  }
  region.nodes = std::move(nodes);
}

}  // namespace

void guard_overflow(Graph& graph, const Placement& placement) {
  ValueRanges ranges(graph);
  for_each_region(graph.body, [&](Region& region) { guard_region(graph, region, placement, ranges); });
}

}  // namespace webkiln
