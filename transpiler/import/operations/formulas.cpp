#include "transpiler/import/operations/formulas.h"

#include <numbers>

#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

/// Beyond this, x * x + 1 is x * x in any float type, and may overflow.
constexpr double kHuge = 1e9;

constexpr int kFloatMantissaBits = 23;
constexpr int kFloatExponentBias = 127;
constexpr int kFloatExponentMask = 0x7F800000;

/// Rounds a Float32 to the nearest number with this many mantissa bits and at least this exponent.
Expr round_mantissa(const Expr& x, int mantissa_bits, int least_exponent) {
  const Expr exponent = max(bit_cast(DType::Int32, x) & kFloatExponentMask,
                            Expr((least_exponent + kFloatExponentBias) << kFloatMantissaBits));
  const Expr spacing = bit_cast(DType::Float32, exponent - (mantissa_bits << kFloatMantissaBits));
  return round(x / spacing) * spacing;
}

}  // namespace

Expr log_one_plus(const Expr& x) {
  // Near zero, 1 + x would lose x's digits, and a GPU's compiler may simplify away any formula that measures the loss.
  // So this takes the series of 2 atanh(x / (2 + x)) there.
  const int terms = x.type() == DType::Float64 ? 10 : 4;
  const Expr ratio = x / (2.0 + x);
  Expr series = 2.0 / (2 * terms - 1);
  for (int term = terms - 2; term >= 0; --term) series = series * (ratio * ratio) + 2.0 / (2 * term + 1);
  return select(less(abs(x), 0.25), ratio * series, log(1.0 + x));
}

Expr tan(const Expr& x) { return sin(x) / cos(x); }
Expr asin(const Expr& x) { return 2.0 * atan(x / (1.0 + sqrt((1.0 - x) * (1.0 + x)))); }

Expr acos(const Expr& x) {
  const Expr acute = 2.0 * atan(sqrt((1.0 - abs(x)) / (1.0 + abs(x))));
  return select(less(x, 0.0), std::numbers::pi - acute, acute);
}

Expr angle(const Expr& y, const Expr& x) {
  const Expr half_turn = select(less(y, 0.0), -std::numbers::pi, std::numbers::pi);
  const Expr upright = select(equal(y, 0.0), y, half_turn * 0.5);
  return select(equal(x, 0.0), upright, atan(y / x) + select(less(x, 0.0), half_turn, 0.0));
}

Expr cosh(const Expr& x) {
  const Expr root = exp(0.5 * abs(x));
  const Expr half_power = 0.5 * root * root;
  return half_power + 0.25 / half_power;
}

Expr sinh(const Expr& x) { return tanh(x) * cosh(x); }

Expr reciprocal(const Expr& x) { return 1.0 / x; }

/// Near zero the difference would cancel, so it goes through tanh(x / 2) = (e^x - 1) / (e^x + 1).
Expr exp_minus_one(const Expr& x) {
  // A GPU's exponential need not pass NaN on.
  return select(less(abs(x), 1.0), tanh(0.5 * x) * (exp(x) + 1.0), select(is_nan(x), x, exp(x) - 1.0));
}

Expr asinh(const Expr& x) {
  const Expr size = abs(x);
  const Expr moderate = log_one_plus(size + size * size / (1.0 + sqrt(1.0 + size * size)));
  const Expr magnitude = select(less(size, kHuge), moderate, log(size) + std::numbers::ln2);
  return select(less(x, 0.0), -magnitude, magnitude);
}

Expr acosh(const Expr& x) {
  return select(less(x, kHuge), log_one_plus(x - 1.0 + sqrt(x - 1.0) * sqrt(x + 1.0)), log(x) + std::numbers::ln2);
}

Expr atanh(const Expr& x) { return 0.5 * (log_one_plus(x) - log_one_plus(-x)); }

Expr reciprocal_root(const Expr& x) { return 1.0 / sqrt(x); }
Expr square(const Expr& x) { return x * x; }

Expr sign_of(const Expr& x) {
  const Expr not_positive = is_unsigned(x.type()) ? x : select(less(x, 0), number(x.type(), -1), x);
  return select(less(0, x), number(x.type(), 1), not_positive);
}

Expr floored_quotient(const Expr& x, const Expr& y) {
  if (is_float(x.type())) return floor(x / y);
  if (x.op() == Op::Index && y.op() == Op::Index) return floor_div(x->dim, y->dim);
  return x / y - cast(x.type(), ~equal(x % y, 0) & (less(x, 0) ^ less(y, 0)));
}

Expr relu(const Expr& x) { return max(x, number(x.type(), 0)); }
Expr relu6(const Expr& x) { return clamp(x, 0, 6); }
Expr leaky_relu(const Expr& x, double alpha) { return select(less(x, 0.0), alpha * x, x); }
Expr prelu(const Expr& x, const Expr& slope) { return select(less(x, 0), slope * x, x); }
Expr hard_swish(const Expr& x) { return x * clamp(x * (1.0 / 6) + 0.5, 0.0, 1.0); }
Expr mish(const Expr& x) { return x * tanh(softplus(x)); }
Expr softsign(const Expr& x) { return x / (1.0 + abs(x)); }
Expr elu(const Expr& x, double alpha) { return select(less(x, 0.0), alpha * (exp(x) - 1.0), x); }

Expr sigmoid(const Expr& x) { return 1.0 / (1.0 + exp(-x)); }

Expr softplus(const Expr& x) { return max(x, 0.0) + log(1.0 + exp(-abs(x))); }

Expr gelu(const Expr& x) { return 0.5 * x * (1.0 + erf(x * (1 / std::numbers::sqrt2))); }

Expr gelu_by_tanh(const Expr& x) {
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return 0.5 * x * (1.0 + tanh(x * (kSlope + (kSlope * 0.044715) * x * x)));
}

Expr is_infinite(const Expr& x) { return equal(abs(x), highest(x.type())); }

Expr cast_to_model_type(DType type, const Expr& x) {
  switch (type) {
    case DType::Float16: {
      constexpr double kFirstOverflow = 65520;
      const Expr single = cast(DType::Float32, x);
      const Expr infinity = select(less(single, 0.0), lowest(DType::Float32), highest(DType::Float32));
      return select(greater_equal(abs(single), kFirstOverflow), infinity, round_mantissa(single, 10, -14));
    }
    case DType::BFloat16: return round_mantissa(cast(DType::Float32, x), 7, 8 - kFloatExponentBias);
    case DType::Int4: return cast(compute_type(type), ((cast(DType::Int32, x) + 8) & 15) - 8);
    case DType::UInt4: return cast(compute_type(type), cast(DType::Int32, x) & 15);
    default: return cast(type, x);
  }
}

}  // namespace webkiln
