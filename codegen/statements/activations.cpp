#include "codegen/statements/activations.h"

#include <array>
#include <cmath>
#include <numbers>

#include "transpiler/ir/expr_walk.h"

namespace webkiln::code {
namespace {

/// The x of a Float32 1 / (exp(-x) + 1).
std::optional<Expr> argument_of_sigmoid(const Expr& expr) {
  if (expr.op() != Op::Div || expr.type() != DType::Float32 || constant_value(expr.operand(0)) != 1)
    return std::nullopt;
  const Expr& sum = expr.operand(1);
  if (sum.op() != Op::Add || sum.operand(0).op() != Op::Exp || constant_value(sum.operand(1)) != 1) return std::nullopt;
  const Expr& power = sum.operand(0).operand(0);
  return power.op() == Op::Neg ? power.operand(0) : -power;
}

/// The x of 1 + erf(x / sqrt 2). Exporters round that constant in their own ways.
std::optional<Expr> argument_of_distribution(const Expr& expr) {
  if (expr.op() != Op::Add || expr.operand(0).op() != Op::Erf || constant_value(expr.operand(1)) != 1)
    return std::nullopt;
  const Expr& scaled = expr.operand(0).operand(0);
  if (scaled.op() != Op::Mul && scaled.op() != Op::Div) return std::nullopt;
  const double constant = constant_value(scaled.operand(1)).value_or(0);
  const double slope = scaled.op() == Op::Mul ? constant : 1 / constant;
  return std::abs(slope * std::numbers::sqrt2 - 1) < 2e-7 ? std::optional(scaled.operand(0)) : std::nullopt;
}

/// The x of x (1 + erf(x / sqrt 2)), which is twice a GELU. Passes often move the half into the next layer's weights.
std::optional<Expr> argument_of_doubled_gelu(const Expr& a, const Expr& b) {
  for (const auto& [plain, distribution] : {std::pair(a, b), std::pair(b, a)}) {
    if (const auto x = argument_of_distribution(distribution); x && same(*x, plain)) return x;
  }
  return std::nullopt;
}

std::optional<Activation> as_gelu(const Expr& expr) {
  if (expr.op() != Op::Mul || expr.type() != DType::Float32) return std::nullopt;
  if (const auto x = argument_of_doubled_gelu(expr.operand(0), expr.operand(1)))
    return Activation{Builtin::Gelu, *x, true};
  for (const std::size_t side : {0, 1}) {
    const Expr& pair = expr.operand(side);
    if (pair.op() != Op::Mul) continue;
    const std::array factors{pair.operand(0), pair.operand(1), expr.operand(1 - side)};
    for (std::size_t i = 0; i < factors.size(); ++i) {
      if (constant_value(factors[i]) != 0.5) continue;
      if (const auto x = argument_of_doubled_gelu(factors[(i + 1) % 3], factors[(i + 2) % 3]))
        return Activation{Builtin::Gelu, *x};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Activation> as_activation(const Expr& expr) {
  if (const auto x = argument_of_sigmoid(expr)) return Activation{Builtin::Sigmoid, *x};
  return as_gelu(expr);
}

}  // namespace webkiln::code
