// The part of FunctionBuilder that finds what can be done for all lanes at once.

#include <algorithm>
#include <utility>

#include "codegen/statements/function_builder.h"
#include "transpiler/ir/op_traits.h"

namespace webkiln::code {
namespace {

/// Splits an offset into the sum of a Dim and a part that comes from data.
std::pair<Dim, Expr> split_offset(const Expr& offset) {
  if (offset.op() == Op::Index) return {offset->dim, 0};
  if (offset.op() != Op::Add) return {0, offset};
  const auto [left_dim, left_data] = split_offset(offset.operand(0));
  const auto [right_dim, right_data] = split_offset(offset.operand(1));
  return {left_dim + right_dim, left_data + right_data};
}

}  // namespace

bool FunctionBuilder::suits_wide_lanes(const Expr& expr) const {
  // Long formulas for several registers at once would spill.
  return features_.has_wide_registers || !any_of(expr, [](const Expr& x) { return traits_of(x.op()).is_long_formula; });
}

bool FunctionBuilder::stays_in_vectors(const Expr& expr) {
  ExprMap<bool> known;
  walk(expr, [&](const Expr& part) {
    const auto operands_stay = [&] {
      return std::ranges::all_of(part->operands, [&](const Expr& x) { return known.at(x) && makes_vectors(x.type()); });
    };
    const auto stays = [&] {
      if (!varies(part) || uniform_comparison(part)) return true;
      switch (part.op()) {
        case Op::Index: return false;
        case Op::Load: return part->source.id < 0 || first_of_consecutive(part.operand(0)).has_value();
        case Op::Branch: return uniform_comparison(part.operand(0)) && operands_stay();
        case Op::Reduce: return operands_stay();
        default: return features_.has_vector_form(part.op(), part->operands.back().type()) && operands_stay();
      }
    };
    known.emplace(part, stays());
  });
  return known.at(expr);
}

/// The first lane's offset, if the lanes' offsets are consecutive.
std::optional<Expr> FunctionBuilder::first_of_consecutive(const Expr& offset) {
  const auto [known, from_data] = split_offset(offset);
  if (varies(from_data) || stride_along(known, lane_axis()) != Dim(1)) return std::nullopt;
  return from_data + (known - lane_);
}

/// Restates a condition on indices without the lane, if all lanes agree on it: 4q + lane < 64 is q < 16.
std::optional<Expr> FunctionBuilder::uniform_comparison(const Expr& comparison) {
  if (!varies(comparison)) return comparison;
  const Op op = comparison.op();
  if (op == Op::And && comparison.type() == DType::Bool) {
    const auto left = uniform_comparison(comparison.operand(0));
    const auto right = uniform_comparison(comparison.operand(1));
    return left && right ? std::optional(*left & *right) : std::nullopt;
  }
  if ((op != Op::Less && op != Op::LessEqual) || comparison.operand(0).op() != Op::Index ||
      comparison.operand(1).op() != Op::Index) {
    return std::nullopt;
  }
  const Dim slack = comparison.operand(1)->dim - comparison.operand(0)->dim - (op == Op::Less ? 1 : 0);
  const Dim whole_vectors = floor_div(slack, lanes_);
  return has_axis(whole_vectors, lane_axis()) ? std::nullopt : std::optional(less_equal(0, whole_vectors));
}

/// Whether a reduction that is one number should take a step for each lane at once.
bool FunctionBuilder::sums_by_lanes(const Expr& reduce) {
  const Atom& axis = *reduce->dim.as_atom();
  if (!features_.vectorizes_reductions || varies(reduce) || reduce.type() != DType::Float32 ||
      !same(reduce.operand(1), axis.left) || bounds(axis.left).high < 2 * features_.lanes) {
    return false;
  }
  return !any_of(reduce.operand(0), [&](const Expr& expr) {
    if (!axes_in(expr).contains(axis.id)) return false;
    if (expr.op() != Op::Load) return expr.op() == Op::Reduce || expr.op() == Op::Branch;
    const auto [known, from_data] = split_offset(expr.operand(0));
    return axes_in(from_data).contains(axis.id) || stride_along(known, axis.id) != Dim(1);
  });
}

}  // namespace webkiln::code
