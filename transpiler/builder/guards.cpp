#include "transpiler/builder/guards.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// Never `kNoFault`.
Expr saturated(Expr x) {
  const DType type = x.type();
  if (bit_width(type) >= 32 && !is_unsigned(type)) x = max(x, kNoFault + 1);
  if (bit_width(type) == 64 || type == DType::UInt32) x = min(x, INT32_MAX);
  return cast(DType::Int32, x);
}

/// The fault word as a Dim, if it depends on no data.
std::optional<Dim> known_fault(Builder& b, Value word) {
  if (const std::optional<Tensor> constant = b.constant_of(word)) return constant->integer_at(0);
  const auto elements = b.elements_of(word);
  return elements ? to_dim(elements->front()) : std::nullopt;
}

/// A side that is not chosen, or that comes after a flag has settled the result, does not count.
Expr divides_by_zero(const Expr& root) {
  ExprMap<Expr> found;
  walk(root, [&](const Expr& expr) {
    const auto in = [&](std::size_t position) { return found.at(expr.operand(position)); };
    const Op op = expr.op();
    Expr fails = number(DType::Bool, 0);
    if (op == Op::Select || op == Op::Branch) {
      fails = in(0) | select(expr.operand(0), in(1), in(2));
    } else if (expr.type() == DType::Bool && (op == Op::And || op == Op::Or)) {
      fails = in(0) | (in(1) & (op == Op::And ? expr.operand(0) : ~expr.operand(0)));
    } else {
      for (const Expr& operand : expr->operands) fails = fails | found.at(operand);
    }
    if ((op == Op::Div || op == Op::Rem) && !is_float(expr.type())) fails = fails | equal(expr.operand(1), 0);
    found.emplace(expr, fails);
  });
  return found.at(root);
}

}  // namespace

void require_each(Builder& b, Value source, const std::function<Expr(const Expr&)>& holds, const std::string& message,
                  const std::vector<Dim>& shown) {
  const Shape& shape = b.shape(source);
  if (element_count(shape) == 0) return;
  const Value word = b.map({1}, [&](const Index&) {
    return b.reduce(Op::Max, {element_count(shape)}, [&](const Index& offset) {
      const Expr element = saturated(b.load(source, unflatten(offset[0], shape)));
      return select(holds(element), kNoFault, element);
    });
  });
  if (const std::optional<Dim> known = known_fault(b, word)) {
    b.require(is_less(*known, kNoFault + 1), message, joined({{*known}, shown}));
  } else {
    b.add(Guard{message, shown}, {word}, {});
  }
}

void require_indices(Builder& b, Value indices, const Dim& extent) {
  if (!is_integer(b.type(indices))) fail(Fault::Model, "indices must be integers, not {}", name_of(b.type(indices)));
  const auto is_inside = [&](const Expr& index) { return less_equal(-extent, index) & less(index, extent); };
  require_each(b, indices, is_inside, "the index {} is outside an axis of extent {}", {extent});
}

void require_positions(Builder& b, Value positions, const Shape& extents) {
  for (std::int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    require_indices(b, slice(b, positions, b.rank(positions) - 1, axis, 1), extents[axis]);
  }
}

void require_between(Builder& b, Value source, const Dim& low, const Dim& high, const std::string& what) {
  if (!is_integer(b.type(source))) fail(Fault::Model, "{} must be an integer, not {}", what, name_of(b.type(source)));
  const auto is_between = [&](const Expr& x) { return less_equal(low, x) & less_equal(x, high); };
  require_each(b, source, is_between, what + " is {}, but must be from {} to {}", {low, high});
}

void require_divisor(Builder& b, Value divisor) {
  if (is_float(b.type(divisor))) return;
  require_each(b, divisor, [](const Expr& x) { return ~equal(x, 0); }, "an integer is divided by zero");
}

void require_divisors_in(Builder& b, const Shape& shape, const std::function<Expr(const Index&)>& element) {
  const Expr fails = divides_by_zero(element(axes_of(shape)));
  if (constant_value(fails) != 0.0) require_divisor(b, b.map(shape, [&](const Index&) { return ~fails; }));
}

}  // namespace webkiln
