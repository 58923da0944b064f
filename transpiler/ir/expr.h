#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <vector>

#include "transpiler/ir/dim.h"
#include "transpiler/ir/dtype.h"

namespace webkiln {

/// Names a tensor of a Graph.
struct Value {
  int id = -1;
  auto operator<=>(const Value&) const = default;
};

/// The scalar IR. These meanings hold on every backend. Integer arithmetic wraps to its type.
/// Their order means nothing: op_traits.h says what else there is to know of each.
enum class Op : std::uint8_t {
  Constant,
  Index,        ///< A Dim, as an Int32.
  Accumulator,  ///< The sum that a template hands to its epilogue. Float32.
  Load,         ///< One Int32 operand for each axis. It must be in range wherever it is evaluated.
  Reduce,       ///< Folds operand 0 over the first `operand 1` values of an axis.
  Select,       ///< condition, if true, if false. Both sides may be evaluated.
  Branch,       ///< Select that evaluates only the chosen side, so it can guard a Load.
  Cast,         ///< Float to integer truncates; out of range is unspecified but never traps. To Bool is `!= 0`.
  BitCast,      ///< Between types of one width.
  Add,
  Sub,
  Mul,
  Div,  ///< Integers truncate, and give 0 for a zero divisor.
  Rem,  ///< Takes the dividend's sign, as C's % and fmod do. Integers give 0 for a zero divisor.
  Min,  ///< What a NaN operand gives is unspecified.
  Max,
  Pow,  ///< Floats only, as C's pow: a negative base with a whole exponent works, and pow(0, 0) is 1.
  Less,
  LessEqual,
  Equal,
  And,  ///< Logical on Bool, bitwise on integers, as are Or, Xor and Not.
  Or,
  Xor,
  ShiftLeft,   ///< The count must be below the type's width.
  ShiftRight,  ///< Arithmetic for signed types.
  Not,
  Neg,
  Abs,
  // The rest take floats only.
  Floor,
  Ceil,
  Round,  ///< Ties go to even.
  Sqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Atan,
  Tanh,
  Erf,
  IsNaN,
};

struct ExprNode;

/// An immutable scalar expression. The functions that make one fold constants and index arithmetic as they go.
///
/// Both operands of a binary operation have one type. A plain number or a Dim takes the other operand's.
class Expr {
 public:
  /// The node must be interned: see intern_table.h.
  explicit Expr(std::shared_ptr<const ExprNode> node) : node_(std::move(node)) {}
  // NOLINTBEGIN(google-explicit-constructor): lowerings read as arithmetic
  Expr(const Dim& index);
  template <std::integral Number>
  Expr(Number value) : Expr(Dim(static_cast<std::int64_t>(value))) {}
  /// Float32 unless it meets a Float64.
  Expr(double value);
  // NOLINTEND(google-explicit-constructor)

  const ExprNode* operator->() const { return node_.get(); }
  [[nodiscard]] DType type() const;
  [[nodiscard]] Op op() const;
  [[nodiscard]] const Expr& operand(std::size_t position) const;

 private:
  std::shared_ptr<const ExprNode> node_;
};

struct ExprNode {
  Op op = Op::Constant;
  DType type = DType::Float32;
  std::vector<Expr> operands;
  double real = 0;           ///< A float Constant.
  std::int64_t integer = 0;  ///< An integer or Bool Constant. An Int32 constant is always an Index instead.
  Dim dim;                   ///< An Index's value, or a Reduce's axis.
  Value source;              ///< What a Load reads.
  Op combine = Op::Add;      ///< How a Reduce folds: Add, Mul, Min or Max.
  /// An untyped number from C++, which keeps double precision until it meets a typed operand.
  bool literal = false;
  Identity identity;
};

inline DType Expr::type() const { return node_->type; }
inline Op Expr::op() const { return node_->op; }
inline const Expr& Expr::operand(std::size_t position) const { return node_->operands[position]; }

/// The extent of a Reduce's axis.
inline const Dim& extent_of(const Expr& reduction) { return reduction->dim.as_atom()->left; }

/// Structural equality, in constant time. Floats are compared by their bits.
inline bool same(const Expr& a, const Expr& b) { return a->identity == b->identity; }
/// How many expression nodes are alive in the process.
std::size_t live_expr_count();

Expr float_constant(DType type, double value);
Expr integer_constant(DType type, std::int64_t value);
/// The ends of a type: infinities for floats.
Expr lowest(DType type);
Expr highest(DType type);
/// What a Reduce of nothing gives.
Expr identity_of(Op combine, DType type);

Expr accumulator();
/// Prefer `Graph::load`, which knows the type.
Expr load(Value source, DType type, std::vector<Expr> indices);
/// `axis` comes from `Dim::axis`, and `count` is at most its extent. Prefer `Builder::reduce`.
Expr reduce(Op combine, const Dim& axis, const Expr& body, const Expr& count);
Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);
Expr branch(const Expr& condition, const Expr& if_true, const Expr& if_false);
Expr cast(DType type, const Expr& value);
Expr bit_cast(DType type, const Expr& value);
Expr unary(Op op, const Expr& value);
Expr binary(Op op, const Expr& left, const Expr& right);
/// The same operation on other operands, simplified afresh.
Expr with_operands(const Expr& expr, std::vector<Expr> operands);

inline Expr operator+(const Expr& a, const Expr& b) { return binary(Op::Add, a, b); }
inline Expr operator-(const Expr& a, const Expr& b) { return binary(Op::Sub, a, b); }
inline Expr operator*(const Expr& a, const Expr& b) { return binary(Op::Mul, a, b); }
inline Expr operator/(const Expr& a, const Expr& b) { return binary(Op::Div, a, b); }
inline Expr operator%(const Expr& a, const Expr& b) { return binary(Op::Rem, a, b); }
inline Expr operator&(const Expr& a, const Expr& b) { return binary(Op::And, a, b); }
inline Expr operator|(const Expr& a, const Expr& b) { return binary(Op::Or, a, b); }
inline Expr operator^(const Expr& a, const Expr& b) { return binary(Op::Xor, a, b); }
inline Expr operator<<(const Expr& a, const Expr& b) { return binary(Op::ShiftLeft, a, b); }
inline Expr operator>>(const Expr& a, const Expr& b) { return binary(Op::ShiftRight, a, b); }
inline Expr operator~(const Expr& a) { return unary(Op::Not, a); }
inline Expr operator-(const Expr& a) { return unary(Op::Neg, a); }

// Comparisons are named, because `<` and `==` on two Dims already mean something else.
inline Expr less(const Expr& a, const Expr& b) { return binary(Op::Less, a, b); }
inline Expr less_equal(const Expr& a, const Expr& b) { return binary(Op::LessEqual, a, b); }
inline Expr greater(const Expr& a, const Expr& b) { return less(b, a); }
inline Expr greater_equal(const Expr& a, const Expr& b) { return less_equal(b, a); }
inline Expr equal(const Expr& a, const Expr& b) { return binary(Op::Equal, a, b); }
/// 0 <= index < extent.
inline Expr within(const Expr& index, const Expr& extent) { return less_equal(0, index) & less(index, extent); }

inline Expr min(const Expr& a, const Expr& b) { return binary(Op::Min, a, b); }
inline Expr max(const Expr& a, const Expr& b) { return binary(Op::Max, a, b); }
inline Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return min(max(x, low), high); }
inline Expr pow(const Expr& a, const Expr& b) { return binary(Op::Pow, a, b); }
inline Expr abs(const Expr& x) { return unary(Op::Abs, x); }
inline Expr floor(const Expr& x) { return unary(Op::Floor, x); }
inline Expr ceil(const Expr& x) { return unary(Op::Ceil, x); }
inline Expr round(const Expr& x) { return unary(Op::Round, x); }
inline Expr sqrt(const Expr& x) { return unary(Op::Sqrt, x); }
inline Expr exp(const Expr& x) { return unary(Op::Exp, x); }
inline Expr log(const Expr& x) { return unary(Op::Log, x); }
inline Expr sin(const Expr& x) { return unary(Op::Sin, x); }
inline Expr cos(const Expr& x) { return unary(Op::Cos, x); }
inline Expr atan(const Expr& x) { return unary(Op::Atan, x); }
inline Expr tanh(const Expr& x) { return unary(Op::Tanh, x); }
inline Expr erf(const Expr& x) { return unary(Op::Erf, x); }
inline Expr is_nan(const Expr& x) { return unary(Op::IsNaN, x); }

}  // namespace webkiln
