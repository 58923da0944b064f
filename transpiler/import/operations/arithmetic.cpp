#include "transpiler/import/operations/arithmetic.h"

#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/import/refuse.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

Expr whole_power(const Expr& base, std::int64_t exponent) {
  if (exponent <= 1) return exponent == 0 ? number(base.type(), 1) : base;
  const Expr root = whole_power(base, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * base;
}

/// Exact, by squaring. Only the bases -1, 0 and 1 have a power that fits for an exponent outside [0, 64).
Expr integer_power(const Expr& base, const Expr& exponent) {
  constexpr int kExponentBits = 6;
  const Expr one = number(base.type(), 1);
  const Expr bits = cast(DType::Int32, select(within(exponent, 1 << kExponentBits), exponent, (exponent & 1) + 2));
  Expr result = one;
  Expr square = base;
  for (int bit = 0; bit < kExponentBits; ++bit) {
    result = result * select(equal(bits & (1 << bit), 0), one, square);
    square = square * square;
  }
  return select(less(exponent, 0) & ~equal(abs(base), 1), number(base.type(), 0), result);
}

}  // namespace

Value sum_of(Builder& b, const std::vector<Value>& terms) {
  Value sum = terms.front();
  for (std::size_t n = 1; n < terms.size(); ++n) sum = elementwise(b, Op::Add, sum, terms[n]);
  return sum;
}

Value extreme_of(Builder& b, Op extreme, const std::vector<Value>& inputs) {
  Value result = inputs.front();
  for (std::size_t n = 1; n < inputs.size(); ++n) {
    // Against a known bound this is a clamp, which kernels apply in registers.
    const bool passes_nan = is_float(b.type(result)) && !b.elements_of(result) && !b.elements_of(inputs[n]);
    result = elementwise(b, result, inputs[n], [&](const Expr& x, const Expr& y) {
      return passes_nan ? select(is_nan(x) | is_nan(y), x + y, binary(extreme, x, y)) : binary(extreme, x, y);
    });
  }
  return result;
}

Value remainder_of(Builder& b, Value dividend, Value divisor, bool truncates) {
  require_divisor(b, divisor);
  return elementwise(b, dividend, divisor, [&](const Expr& x, const Expr& y) {
    Expr remainder = x % y;
    if (truncates || is_unsigned(x.type())) return remainder;
    const Expr has_other_sign = (less(remainder, 0) & less(0, y)) | (less(0, remainder) & less(y, 0));
    return select(has_other_sign, remainder + y, remainder);
  });
}

Value power_of(Builder& b, Value base, Value exponent) {
  constexpr double kLargestUnrolled = 8;
  const auto elements = b.elements_of(exponent);
  const auto known = elements && elements->size() == 1 ? constant_value(elements->front()) : std::nullopt;
  return elementwise(b, {base, exponent}, [&](const std::vector<Expr>& x) {
    const DType type = x[0].type();
    if (known && *known == std::floor(*known) && std::abs(*known) <= kLargestUnrolled &&
        (*known >= 0 || is_float(type))) {
      const Expr power = whole_power(x[0], static_cast<std::int64_t>(std::abs(*known)));
      return *known < 0 ? 1.0 / power : power;
    }
    if (is_float(type)) return known == 0.5 ? sqrt(x[0]) : pow(x[0], cast(type, x[1]));
    if (!is_float(x[1].type())) return integer_power(x[0], x[1]);
    return cast(type, pow(cast(DType::Float64, x[0]), cast(DType::Float64, x[1])));
  });
}

Value where(Builder& b, Value condition, Value if_true, Value if_false) {
  if (b.type(condition) != DType::Bool) refuse("the condition must be bool, not {}", name_of(b.type(condition)));
  common_type(b, {if_true, if_false});
  return elementwise(b, {condition, if_true, if_false},
                     [](const std::vector<Expr>& x) { return select(x[0], x[1], x[2]); });
}

}  // namespace webkiln
