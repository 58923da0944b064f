// Reads shape arithmetic, which exporters write with tensors of any type, back as a Dim.

#include <cmath>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// Exporters compute extents such as ceil(height / 15) and floor(width * 0.5) in floats.
struct Fraction {
  Dim numerator;
  std::int64_t denominator = 1;
};

constexpr std::int64_t kFinestDenominator = 1 << 16;

std::optional<Fraction> fraction_of_float(double value) {
  if (!(std::fabs(value) < 0x1p24)) return std::nullopt;
  for (std::int64_t denominator = 1; denominator <= 256; denominator *= 2) {
    const double scaled = value * static_cast<double>(denominator);
    if (scaled == std::floor(scaled)) return Fraction{static_cast<std::int64_t>(scaled), denominator};
  }
  return std::nullopt;
}

Dim truncating_div(const Dim& a, const Dim& b) {
  if (b == 1) return a;
  // Extents are seldom negative even where that cannot be proved, but the result must be right when they are.
  if (bounds(b).low >= 0) return floor_div(max(a, 0), b) - floor_div(max(-a, 0), b);
  return truncating_div(a, max(b, 0)) - truncating_div(a, max(-b, 0));
}

std::optional<Fraction> convert_cast(DType to, const Fraction& x) {
  if (is_float(to)) return x;
  if (to == DType::Bool) return Fraction{1 - is_equal(x.numerator, 0)};
  const bool wraps = bit_width(to) < 32 || (is_unsigned(to) && bounds(x.numerator).low < 0);
  return wraps ? std::nullopt : std::optional(Fraction{truncating_div(x.numerator, x.denominator)});
}

std::optional<Fraction> convert_unary(const Expr& expr, const Fraction& x) {
  switch (expr.op()) {
    case Op::Cast: return convert_cast(expr.type(), x);
    case Op::Neg: return Fraction{-x.numerator, x.denominator};
    case Op::Abs: return Fraction{max(x.numerator, -x.numerator), x.denominator};
    case Op::Floor: return Fraction{floor_div(x.numerator, x.denominator)};
    case Op::Ceil: return Fraction{ceil_div(x.numerator, x.denominator)};
    case Op::Not: return Fraction{(expr.type() == DType::Bool ? 1 : -1) - x.numerator};
    default: return std::nullopt;
  }
}

std::optional<Fraction> convert_binary(const Expr& expr, const Fraction& x, const Fraction& y) {
  const std::int64_t both = x.denominator * y.denominator;
  const Dim a = x.numerator * y.denominator;
  const Dim b = y.numerator * x.denominator;
  const bool logical = expr.type() == DType::Bool;
  // A float holds a quotient such as x / 15 inexactly, so only rounding it, not more arithmetic, is safe to redo.
  if (both > kFinestDenominator || (both & (both - 1)) != 0) return std::nullopt;
  switch (expr.op()) {
    case Op::Add: return Fraction{a + b, both};
    case Op::Sub: return Fraction{a - b, both};
    case Op::Mul: return Fraction{x.numerator * y.numerator, both};
    case Op::Min: return Fraction{min(a, b), both};
    case Op::Max: return Fraction{max(a, b), both};
    case Op::Less: return Fraction{is_less(a, b)};
    case Op::LessEqual: return Fraction{1 - is_less(b, a)};
    case Op::Equal: return Fraction{is_equal(a, b)};
    case Op::And: return logical ? std::optional(Fraction{min(a, b)}) : std::nullopt;
    case Op::Or: return logical ? std::optional(Fraction{max(a, b)}) : std::nullopt;
    case Op::Xor: return logical ? std::optional(Fraction{1 - is_equal(a, b)}) : std::nullopt;
    case Op::Rem:
      if (both != 1 || bounds(b).low < 1) return std::nullopt;
      return Fraction{a - b * truncating_div(a, b)};
    case Op::Div:
      if (!is_float(expr.type())) return Fraction{truncating_div(a, b)};
      if (const auto whole = exact_div(a, b)) return Fraction{*whole};
      if (!b.is_constant() || b.constant() <= 0 || b.constant() > kFinestDenominator) return std::nullopt;
      return Fraction{a, b.constant()};
    default: return std::nullopt;
  }
}

std::optional<Fraction> convert(const Expr& expr, const std::vector<Fraction>& operands) {
  switch (expr.op()) {
    case Op::Index: return Fraction{expr->dim};
    case Op::Constant: return is_float(expr.type()) ? fraction_of_float(expr->real) : Fraction{expr->integer};
    case Op::Accumulator:
    case Op::Load:
    case Op::Reduce: return std::nullopt;
    case Op::Select:
    case Op::Branch:
      if (operands[1].denominator != operands[2].denominator) return std::nullopt;
      return Fraction{choose(operands[0].numerator, operands[1].numerator, operands[2].numerator),
                      operands[1].denominator};
    default:
      return operands.size() == 1 ? convert_unary(expr, operands[0]) : convert_binary(expr, operands[0], operands[1]);
  }
}

}  // namespace

std::optional<Dim> to_dim(const Expr& expr) {
  ExprMap<Fraction> fractions;
  walk(expr, [&](const Expr& node) {
    std::vector<Fraction> operands;
    for (const Expr& operand : node->operands) {
      const auto found = fractions.find(operand);
      if (found == fractions.end()) return;
      // Sums and products with a 64-bit sentinel or hash constant could overflow a Dim.
      const std::int64_t constant = found->second.numerator.constant();
      const bool orders = node.op() == Op::Min || node.op() == Op::Max || node.type() == DType::Bool;
      if ((constant > INT32_MAX || constant < INT32_MIN) && !orders) return;
      operands.push_back(found->second);
    }
    if (auto fraction = convert(node, operands)) fractions.emplace(node, *fraction);
  });
  const auto found = fractions.find(expr);
  if (found == fractions.end()) return std::nullopt;
  const auto& [numerator, denominator] = found->second;
  // Dividing negates the dividend, which the sentinel INT64_MIN would not survive.
  return denominator == 1 ? numerator : exact_div(numerator, denominator);
}

}  // namespace webkiln
