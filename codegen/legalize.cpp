#include "codegen/legalize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

bool is_narrow(DType type) { return is_integer(type) && bit_width(type) < 32; }

Expr wrap(DType type, const Expr& wide) {
  if (!is_narrow(type)) return wide;
  const int unused = 32 - bit_width(type);
  return is_unsigned(type) ? wide & ((1 << bit_width(type)) - 1) : (wide << unused) >> unused;
}

Expr legal_constant(const Expr& constant, DType type) {
  if (is_float(type) || bit_width(constant.type()) <= bit_width(type)) return cast(type, constant);
  if (type == DType::UInt32) return integer_constant(type, std::min<std::uint64_t>(constant->integer, UINT32_MAX));
  return std::clamp<std::int64_t>(constant->integer, INT32_MIN, INT32_MAX);
}

Expr legal_cast(const Expr& original, const Expr& operand, DType type) {
  const DType to = original.type();
  const DType from = original.operand(0).type();
  const bool fits = from == DType::Bool ||
                    (is_integer(from) && bit_width(from) < bit_width(to) && (is_unsigned(from) || !is_unsigned(to)));
  return fits ? cast(type, operand) : wrap(to, cast(type, operand));
}

/// In 32 bits, a constant that does not fit lies beyond whatever it is compared with.
std::optional<Expr> decided_comparison(const Expr& comparison) {
  for (const std::size_t side : {0, 1}) {
    const Expr& constant = comparison.operand(side);
    if (constant.op() != Op::Constant || is_float(constant.type())) continue;
    const Expr saturated = legal_constant(constant, legal_type(constant.type(), IntegerWidth::Only32));
    if (same(cast(constant.type(), saturated), constant)) continue;
    const bool is_low = !is_unsigned(constant.type()) && constant->integer < 0;
    return integer_constant(DType::Bool, is_low == (side == 0) ? 1 : 0);
  }
  return std::nullopt;
}

/// Of two nested reductions of one kind, as over a transposed view, makes the inner one walk along memory.
Expr along_memory(const Expr& outer) {
  const Expr& inner = outer.operand(0);
  const auto is_whole = [](const Expr& x) { return same(x.operand(1), extent_of(x)); };
  if (inner.op() != Op::Reduce || inner->combine != outer->combine || !is_whole(outer) || !is_whole(inner))
    return outer;
  const int axis = outer->dim.as_atom()->id;
  const auto walks = [&](int along) {
    return any_of(inner, [&](const Expr& x) {
      return x.op() == Op::Load && x.operand(0).op() == Op::Index && stride_along(x.operand(0)->dim, along) == Dim(1);
    });
  };
  if (has_axis(extent_of(inner), axis) || !walks(axis) || walks(inner->dim.as_atom()->id)) return outer;
  return with_operands(inner,
                       {along_memory(with_operands(outer, {inner.operand(0), outer.operand(1)})), inner.operand(1)});
}

Expr legal_node(const Graph& graph, const Expr& original, const std::vector<Expr>& operands, IntegerWidth width) {
  const DType type = legal_type(original.type(), width);
  switch (original.op()) {
    case Op::Constant: return legal_constant(original, type);
    case Op::Load: return load(original->source, type, {graph.offset_of(load(original->source, type, operands))});
    case Op::Cast: return legal_cast(original, operands[0], type);
    case Op::Pow: {
      // A fractional exponent, as an LRN has, needs none of pow's special cases, and so runs as vectors.
      const auto exponent = constant_value(operands[1]);
      const bool is_fraction =
          type == DType::Float32 && exponent && std::abs(*exponent) < 2 && *exponent != std::floor(*exponent);
      return is_fraction && width == IntegerWidth::UpTo64 ? exp(log(operands[0]) * operands[1])
                                                          : with_operands(original, operands);
    }
    case Op::Less:
    case Op::LessEqual: {
      const auto decided = width == IntegerWidth::Only32 ? decided_comparison(original) : std::nullopt;
      return decided ? *decided : with_operands(original, operands);
    }
    case Op::BitCast: return bit_cast(type, operands[0]);
    case Op::Reduce: {
      const Expr total = along_memory(with_operands(original, operands));
      const Op combine = original->combine;
      if (combine == Op::Add || combine == Op::Mul || !is_narrow(original.type())) return wrap(original.type(), total);
      return binary(combine, total, cast(type, identity_of(combine, original.type())));
    }
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Div:
    case Op::ShiftLeft:
    case Op::Not:
    case Op::Neg:
    case Op::Abs: return wrap(original.type(), with_operands(original, operands));
    default: return with_operands(original, operands);
  }
}

bool walks_as_one(const Expr& body, int outer, int inner, const Dim& inner_extent) {
  return !any_of(body, [&](const Expr& expr) {
    if (expr.op() != Op::Index) return false;
    const auto far = stride_along(expr->dim, outer);
    const auto near = stride_along(expr->dim, inner);
    return !far || !near || has_axis(*near) || *far != *near * inner_extent;
  });
}

}  // namespace

DType legal_type(DType type, IntegerWidth width) {
  type = compute_type(type);
  if (is_narrow(type)) return DType::Int32;
  if (width == IntegerWidth::Only32 && is_integer(type)) return is_unsigned(type) ? DType::UInt32 : DType::Int32;
  return type;
}

Expr legalize(const Graph& graph, const Expr& expr, IntegerWidth width) {
  ExprMap<Expr> legal;
  walk(expr, [&](const Expr& node) {
    std::vector<Expr> operands;
    for (const Expr& operand : node->operands) operands.push_back(legal.at(operand));
    legal.emplace(node, legal_node(graph, node, operands, width));
  });
  return with_canonical_reductions(legal.at(expr));
}

LoopNest coalesce(const Expr& legal_body, const Shape& shape) {
  return coalesce(std::vector{legal_body}, shape).front();
}

std::vector<LoopNest> coalesce(const std::vector<Expr>& legal_bodies, const Shape& shape) {
  Shape merged;
  std::vector<int> innermost;
  for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
    if (shape[axis] == 1) continue;
    const auto is_one_walk = [&](const Expr& body) { return walks_as_one(body, innermost.back(), axis, shape[axis]); };
    if (!merged.empty() && std::ranges::all_of(legal_bodies, is_one_walk)) {
      merged.back() = merged.back() * shape[axis];
      innermost.back() = axis;
    } else {
      merged.push_back(shape[axis]);
      innermost.push_back(axis);
    }
  }
  if (merged.empty()) merged.emplace_back(1);
  // The innermost axis of each run stands for the whole run.
  std::vector<Expr> position(shape.size(), 0);
  for (std::size_t run = 0; run < innermost.size(); ++run) position[innermost[run]] = axes_of(merged)[run];
  std::vector<LoopNest> nests;
  for (const Expr& body : legal_bodies) nests.push_back({.body = at_indices(body, position), .shape = merged});
  return nests;
}

}  // namespace webkiln
