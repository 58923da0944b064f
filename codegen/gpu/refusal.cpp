#include "codegen/gpu/refusal.h"

#include <algorithm>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

/// Offsets and factors up to this size are what models apply to positions and token ids.
constexpr std::int64_t kSmall = 1024;

bool fits_a_word(DType type, std::int64_t value) {
  return is_unsigned(type) ? value >= 0 && value <= UINT32_MAX : value >= INT32_MIN && value <= INT32_MAX;
}

bool has_wide_element(const ValueInfo& info) {
  if (!info.constant || !is_wide(info.dtype)) return false;
  if (is_unsigned(info.dtype)) return !all_elements(*info.constant, [](double x) { return x <= UINT32_MAX; });
  return !all_elements(*info.constant, [](double x) { return x >= INT32_MIN && x <= INT32_MAX; });
}

bool is_wide_constant(const Expr& expr) {
  return expr.op() == Op::Constant && is_wide(expr.type()) && !fits_a_word(expr.type(), expr->integer);
}

/// True for a small number, a flag or a position.
bool is_small(const Graph& graph, const Expr& expr) {
  const auto small = [](auto value) { return value >= -kSmall && value <= kSmall; };
  if (expr.op() == Op::Constant) return small(expr->integer);
  if (expr.op() == Op::Cast) return expr.operand(0).op() == Op::Index || bit_width(expr.operand(0).type()) <= 8;
  if (expr.op() != Op::Load) return false;
  const ValueInfo& source = graph[expr->source];
  return source.constant && all_elements(*source.constant, small);
}

/// True if saturating the operand, a constant past 32 bits, leaves the result as it was.
bool survives_saturation(const Expr& user, const Expr& constant) {
  const bool is_low = !is_unsigned(constant.type()) && constant->integer < 0;
  return user.op() == Op::Less || user.op() == Op::LessEqual || user.op() == (is_low ? Op::Max : Op::Min);
}

/// Sums that only index or feed floats are expected to fit. Those that are kept as 64-bit integers are not.
bool may_outgrow_a_word(const Graph& graph, const Expr& expr, bool is_kept_wide) {
  const auto small = [&](const Expr& operand) { return is_small(graph, operand); };
  const auto is_lost = [&](const Expr& operand) {
    return is_wide_constant(operand) && !survives_saturation(expr, operand);
  };
  if (std::ranges::any_of(expr->operands, is_lost)) return true;
  if (!is_wide(expr.type())) return false;
  const bool wraps_at_zero = is_unsigned(expr.type());
  // A guard runs apart from its node, so it cannot see a template's sums.
  if (can_grow(expr) && contains(expr, Op::Accumulator)) return true;
  if (!wraps_at_zero && can_grow(expr) && !contains(expr, Op::Load)) return false;
  switch (expr.op()) {
    case Op::ShiftLeft:
    case Op::ShiftRight: return true;
    case Op::Not:
    case Op::Neg: return wraps_at_zero;
    case Op::Mul: return std::ranges::none_of(expr->operands, small);
    case Op::Add:
    case Op::Sub: return wraps_at_zero || (is_kept_wide && std::ranges::none_of(expr->operands, small));
    case Op::Reduce:
      return expr->combine == Op::Mul || (expr->combine == Op::Add && is_kept_wide && !small(expr.operand(0)));
    case Op::Cast: {
      const DType from = expr.operand(0).type();
      if (is_float(from)) return is_kept_wide || wraps_at_zero;
      if (from == DType::Bool || expr.operand(0).op() == Op::Index) return false;
      return wraps_at_zero ? !is_unsigned(from) : is_unsigned(from) && bit_width(from) >= 32;
    }
    default: return false;
  }
}

}  // namespace

bool is_wide(DType type) { return is_integer(type) && bit_width(type) == 64; }

bool can_grow(const Expr& expr) {
  if (!is_wide(expr.type())) return false;
  switch (expr.op()) {
    case Op::Cast: return is_float(expr.operand(0).type());
    case Op::Div:
    case Op::Abs: return !is_unsigned(expr.type());
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Neg:
    case Op::Reduce: return true;
    default: return false;
  }
}

std::optional<std::string> shader_refusal(const Graph& graph, const Node& node) {
  const auto in_an_expr = [&](const std::function<bool(const Expr&)>& matches) {
    return std::ranges::any_of(exprs_of(node), [&](const Expr* expr) { return any_of(*expr, matches); });
  };
  if (in_an_expr([](const Expr& expr) { return expr.type() == DType::Float64; })) return "GPUs have no float64";

  const auto* map = node.as<Map>();
  if ((map != nullptr && is_wide_constant(map->body)) ||
      std::ranges::any_of(values_read(node), [&](Value source) { return has_wide_element(graph[source]); })) {
    return "a constant needs 64 bits, and GPUs have 32-bit integers";
  }
  const bool is_kept_wide = is_wide(graph[node.outputs[0]].dtype);
  if (in_an_expr([&](const Expr& expr) { return may_outgrow_a_word(graph, expr, is_kept_wide); })) {
    return "its arithmetic may need 64 bits, and GPUs have 32-bit integers";
  }
  return std::nullopt;
}

}  // namespace webkiln
