#include "transpiler/ir/expr.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/intern_table.h"
#include "transpiler/ir/op_traits.h"
#include "transpiler/ir/scalar_math.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

struct ExprRules {
  static std::uint64_t hash(const ExprNode& node) {
    std::uint64_t hash = mix(mix(hash_of(node.dim), static_cast<std::uint64_t>(node.op)), node.source.id);
    hash = mix(mix(hash, std::bit_cast<std::uint64_t>(node.real)), node.integer);
    hash = mix(mix(hash, static_cast<std::uint64_t>(node.type)), static_cast<std::uint64_t>(node.combine));
    for (const Expr& operand : node.operands) hash = mix(hash, operand->identity.number);
    return hash;
  }
  static bool same_structure(const ExprNode& a, const ExprNode& b) {
    return a.op == b.op && a.type == b.type && a.integer == b.integer && a.source == b.source &&
           std::bit_cast<std::uint64_t>(a.real) == std::bit_cast<std::uint64_t>(b.real) && a.combine == b.combine &&
           a.dim == b.dim && std::ranges::equal(a.operands, b.operands, same);
  }
  static bool same_notes(const ExprNode& a, const ExprNode& b) {
    const auto is_one_node = [](const Expr& x, const Expr& y) { return x.operator->() == y.operator->(); };
    return a.literal == b.literal && webkiln::same_notes(a.dim, b.dim) &&
           std::ranges::equal(a.operands, b.operands, is_one_node);
  }
};
using ExprTable = InternTable<ExprNode, ExprRules>;

Expr make(ExprNode node) { return Expr(ExprTable::intern(std::move(node))); }

bool is_constant(const Expr& x) { return x.op() == Op::Constant || (x.op() == Op::Index && x->dim.is_constant()); }
std::int64_t integer_of(const Expr& x) { return x.op() == Op::Index ? x->dim.constant() : x->integer; }
double real_of(const Expr& x) { return round_to(x.type(), x->real); }

bool is_number(const Expr& x, double number) {
  return is_constant(x) && (is_float(x.type()) ? x->real : static_cast<double>(integer_of(x))) == number;
}

Expr truth(bool value) { return integer_constant(DType::Bool, value ? 1 : 0); }

/// The type that two operands share once plain numbers and Dims have taken the other's.
DType common_type(const Expr& a, const Expr& b) {
  if (a.type() == b.type()) return a.type();
  if (a.op() == Op::Index) return b.type();
  if (b.op() == Op::Index) return a.type();
  if (a->literal) return b.type();
  if (b->literal) return a.type();
  bug(text("operands of types {} and {} need a cast", name_of(a.type()), name_of(b.type())));
}

Expr fold_constants(Op op, const Expr& a, const Expr& b) {
  const DType type = a.type();
  if (traits_of(op).compares) {
    return truth(is_float(type) ? compare_floats(op, real_of(a), real_of(b))
                                : compare_integers(op, type, integer_of(a), integer_of(b)));
  }
  if (is_float(type)) return float_constant(type, apply_float(op, type, real_of(a), real_of(b)));
  return integer_constant(type, apply_integer(op, type, integer_of(a), integer_of(b)));
}

std::optional<Expr> fold_indices(Op op, const Dim& a, const Dim& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Min: return min(a, b);
    case Op::Max: return max(a, b);
    case Op::Div:
    case Op::Rem:
      if (bounds(a).low < 0 || bounds(b).low < (op == Op::Div ? 0 : 1)) break;
      return op == Op::Div ? floor_div(a, b) : mod(a, b);
    case Op::Less:
      if (provably_less(a, b) || provably_at_most(b, a)) return truth(provably_less(a, b));
      break;
    case Op::LessEqual:
      if (provably_at_most(a, b) || provably_less(b, a)) return truth(provably_at_most(a, b));
      break;
    case Op::Equal:
      if (a == b || provably_less(a, b) || provably_less(b, a)) return truth(a == b);
      break;
    default: break;
  }
  return std::nullopt;
}

/// Simplifies `x op constant`.
std::optional<Expr> fold_identity(Op op, const Expr& x, const Expr& constant) {
  const bool zero = is_number(constant, 0);
  const bool one = is_number(constant, 1);
  if (x.type() == DType::Bool) {
    if (op == Op::And) return one ? x : constant;
    if (op == Op::Or) return one ? constant : x;
    return std::nullopt;
  }
  if (zero && (op == Op::Add || op == Op::Sub || op == Op::Or || op == Op::ShiftLeft || op == Op::ShiftRight)) return x;
  if (one && (op == Op::Mul || op == Op::Div || op == Op::Pow)) return x;
  if (zero && op == Op::Mul && !is_float(x.type())) return constant;
  if ((op == Op::Min || op == Op::Max) && same(constant, identity_of(op, x.type()))) return x;
  if (op == Op::Pow) {
    if (is_number(constant, 2)) return x * x;
    if (is_number(constant, 3)) return x * x * x;
    if (is_number(constant, 0.5)) return sqrt(x);
    if (is_number(constant, -0.5)) return 1 / sqrt(x);
    if (is_number(constant, -1)) return 1 / x;
  }
  return std::nullopt;
}

/// True if every value of `from` survives a trip through `to`.
bool holds_exactly(DType to, DType from) {
  if (from == DType::Bool || to == DType::Bool) return from == DType::Bool;
  if (is_float(from)) return to == DType::Float64;
  if (is_float(to)) return bit_width(from) <= bit_width(to) / 2;
  return bit_width(to) > bit_width(from) && (is_unsigned(from) || !is_unsigned(to));
}

Expr choice(Op op, const Expr& condition, const Expr& if_true, const Expr& if_false) {
  expect(condition.type() == DType::Bool, "a condition must be a Bool");
  const DType type = common_type(if_true, if_false);
  Expr yes = cast(type, if_true);
  const Expr no = cast(type, if_false);
  if (is_constant(condition)) return condition->integer != 0 ? yes : no;
  if (same(yes, no)) return yes;
  if (condition.op() == Op::Not) return choice(op, condition.operand(0), no, yes);
  return make({.op = op, .type = type, .operands = {condition, yes, no}});
}

}  // namespace

Expr::Expr(const Dim& index) : Expr(make({.op = Op::Index, .type = DType::Int32, .dim = index})) {}
Expr::Expr(double value) : Expr(make({.op = Op::Constant, .type = DType::Float32, .real = value, .literal = true})) {}

std::size_t live_expr_count() { return ExprTable::size(); }

Expr float_constant(DType type, double value) {
  if (!is_float(type)) return integer_constant(type, float_to_integer(type, value));
  return make({.op = Op::Constant, .type = type, .real = round_to(type, value)});
}

Expr integer_constant(DType type, std::int64_t value) {
  if (is_float(type)) return float_constant(type, static_cast<double>(value));
  if (type == DType::Int32) return Dim(wrap_to(type, value));
  return make({.op = Op::Constant, .type = type, .integer = wrap_to(type, value)});
}

Expr lowest(DType type) {
  if (is_float(type)) return float_constant(type, -std::numeric_limits<double>::infinity());
  const bool is_signed = is_integer(type) && !is_unsigned(type);
  return integer_constant(type, is_signed ? std::numeric_limits<std::int64_t>::min() >> (64 - bit_width(type)) : 0);
}

Expr highest(DType type) { return is_float(type) ? -lowest(type) : ~lowest(type); }

Expr identity_of(Op combine, DType type) {
  if (combine == Op::Min) return highest(type);
  if (combine == Op::Max) return lowest(type);
  return integer_constant(type, combine == Op::Mul ? 1 : 0);
}

Expr accumulator() { return make({.op = Op::Accumulator, .type = DType::Float32}); }

Expr load(Value source, DType type, std::vector<Expr> indices) {
  for (Expr& index : indices) index = cast(DType::Int32, index);
  return make({.op = Op::Load, .type = type, .operands = std::move(indices), .source = source});
}

Expr reduce(Op combine, const Dim& axis, const Expr& body, const Expr& count) {
  const Expr typed_body = cast(body.type(), body);
  Expr identity = identity_of(combine, body.type());
  const Expr typed_count = cast(DType::Int32, count);
  if (is_number(typed_count, 0) || same(typed_body, identity)) return identity;
  if (axis.is_constant()) return branch(less(0, typed_count), typed_body, identity);
  return make(
      {.op = Op::Reduce, .type = body.type(), .operands = {typed_body, typed_count}, .dim = axis, .combine = combine});
}

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return choice(Op::Select, condition, if_true, if_false);
}

Expr branch(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return choice(Op::Branch, condition, if_true, if_false);
}

Expr cast(DType type, const Expr& value) {
  const DType from = value.type();
  expect(type == compute_type(type), "only constants have storage types");
  if (from == type && !value->literal) return value;
  if (is_constant(value)) {
    if (is_float(from)) return float_constant(type, value->real);
    if (is_float(type)) return float_constant(type, integer_to_float(from, type, integer_of(value)));
    return integer_constant(type, integer_of(value));
  }
  if (value.op() == Op::Cast && holds_exactly(from, value.operand(0).type())) return cast(type, value.operand(0));
  return make({.op = Op::Cast, .type = type, .operands = {value}});
}

Expr bit_cast(DType type, const Expr& value) {
  const DType from = value.type();
  expect(bit_width(type) == bit_width(from), "a bit cast keeps its width");
  if (is_float(type) == is_float(from)) return cast(type, value);
  if (is_constant(value) && is_float(from)) return integer_constant(type, bits_of_float(from, value->real));
  if (is_constant(value)) {
    // A NaN's payload would not survive being printed.
    const double number = float_from_bits(type, integer_of(value));
    if (!std::isnan(number)) return float_constant(type, number);
  }
  return make({.op = Op::BitCast, .type = type, .operands = {value}});
}

Expr unary(Op op, const Expr& value) {
  const DType type = value.type();
  if (traits_of(op).is_float_function && !is_float(type)) {
    expect(value.op() == Op::Index, "this operation takes a float");
    return unary(op, cast(DType::Float32, value));
  }
  if (op == Op::IsNaN) {
    if (is_constant(value)) return truth(std::isnan(value->real));
    return make({.op = op, .type = DType::Bool, .operands = {value}});
  }
  if (is_constant(value)) return fold_constants(op, value, value);
  if (op == Op::Neg && value.op() == Op::Index) return -value->dim;
  if (op == Op::Abs && value.op() == Op::Index) return max(value->dim, -value->dim);
  if ((op == Op::Not || op == Op::Neg) && value.op() == op) return value.operand(0);
  return make({.op = op, .type = type, .operands = {value}});
}

Expr binary(Op op, const Expr& left, const Expr& right) {
  const DType type = common_type(left, right);
  const Expr a = cast(type, left);
  const Expr b = cast(type, right);
  if (type == DType::Bool && (op == Op::Min || op == Op::Mul)) return a & b;
  if (type == DType::Bool && (op == Op::Max || op == Op::Add)) return a | b;
  if (is_constant(a) && is_constant(b)) return fold_constants(op, a, b);
  if (a.op() == Op::Index && b.op() == Op::Index) {
    if (auto folded = fold_indices(op, a->dim, b->dim)) return *folded;
  }
  // With the constant on the right, Min and Max pass a NaN on the left through, on every backend.
  if (is_constant(a) && traits_of(op).moves_constant_right) return binary(op, b, a);
  if (is_constant(b)) {
    if (auto folded = fold_identity(op, a, b)) return *folded;
  }
  return make({.op = op, .type = traits_of(op).compares ? DType::Bool : type, .operands = {a, b}});
}

Expr with_operands(const Expr& expr, std::vector<Expr> operands) {
  switch (expr.op()) {
    case Op::Constant:
    case Op::Index:
    case Op::Accumulator: return expr;
    case Op::Load: return load(expr->source, expr.type(), std::move(operands));
    case Op::Reduce: return reduce(expr->combine, expr->dim, operands[0], operands[1]);
    case Op::Select:
    case Op::Branch: return choice(expr.op(), operands[0], operands[1], operands[2]);
    case Op::Cast: return cast(expr.type(), operands[0]);
    case Op::BitCast: return bit_cast(expr.type(), operands[0]);
    default: return operands.size() == 1 ? unary(expr.op(), operands[0]) : binary(expr.op(), operands[0], operands[1]);
  }
}

}  // namespace webkiln
