#include "codegen/gpu/shader_math.h"

#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <numbers>
#include <vector>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr int kMagnitudeBits = 0x7fffffff;
constexpr int kInfinityBits = 0x7f800000;
constexpr int kFractionBits = 23;
constexpr int kLeadingOne = 1 << kFractionBits;
constexpr int kBias = 127;
constexpr int kInfiniteExponent = 255;

Expr to_int(const Expr& x) { return cast(DType::Int32, x); }
Expr to_word(const Expr& x) { return cast(DType::UInt32, x); }
Expr to_float(const Expr& x) { return cast(DType::Float32, x); }

// A shader compiler may assume that floats are finite, and may regroup their arithmetic as if it never rounded. So what
// concerns the other floats, and whatever must be exact, is done in integers.
Expr bits(const Expr& x) { return bit_cast(DType::Int32, x); }
Expr from_bits(const Expr& word) { return bit_cast(DType::Float32, word); }
Expr sign_bit(const Expr& word) { return word & ~kMagnitudeBits; }
Expr magnitude_bits(const Expr& x) { return bits(x) & kMagnitudeBits; }
Expr exponent_of(const Expr& x) { return magnitude_bits(x) >> kFractionBits; }
Expr significand_of(const Expr& x) { return (bits(x) & (kLeadingOne - 1)) | kLeadingOne; }
Expr has_nan_bits(const Expr& x) { return greater(magnitude_bits(x), kInfinityBits); }
Expr with_sign_of(const Expr& source, const Expr& x) { return select(less(bits(source), 0), -x, x); }
Expr is_whole(const Expr& x) { return equal(floor(x), x); }

/// The coefficients start with the constant term.
Expr polynomial(const Expr& x, std::initializer_list<double> coefficients) {
  Expr sum = *std::rbegin(coefficients);
  for (auto next = std::rbegin(coefficients) + 1; next != std::rend(coefficients); ++next) sum = sum * x + *next;
  return sum;
}

Expr exact_root(const Expr& x) {
  const Expr nearest = round(sqrt(x));
  return select(equal(nearest * nearest, x), nearest, sqrt(x));
}

/// Division may be 2.5 ULP off, which would mislead a later Floor, Ceil or Round. So it only estimates the quotient of
/// the significands, and their remainder says by how much that is off.
Expr exact_quotient(const Expr& a, const Expr& b) {
  const Expr divisor = significand_of(b);
  const Expr is_doubled = to_int(less(significand_of(a), divisor));
  const Expr dividend = significand_of(a) << is_doubled;
  const Expr reciprocal = 1.0 / to_float(divisor);
  const Expr estimate = to_int(to_float(dividend) * (reciprocal * kLeadingOne));
  // Both sides wrap, but their difference is small.
  const Expr rest = (dividend << kFractionBits) - estimate * divisor;
  const Expr guess = to_int(floor(to_float(rest) * reciprocal));
  const Expr rounded = estimate + guess + to_int(greater((rest - guess * divisor) * 2, divisor));
  const Expr exponent = exponent_of(a) - exponent_of(b) + kBias - is_doubled;
  const Expr quotient = from_bits((((exponent - 1) << kFractionBits) + rounded) | sign_bit(bits(a) ^ bits(b)));
  // Zeros, subnormals, infinities and NaNs have no such significand.
  const Expr is_ordinary = less(0, min(min(exponent_of(a), exponent_of(b)), exponent)) &
                           less(max(max(exponent_of(a), exponent_of(b)), exponent), kInfiniteExponent);
  return select(is_ordinary, quotient, a / b);
}

/// x * y mod `modulus`, for a modulus below 2^24, x below the modulus and y below 2^25.
Expr modular_product(const Expr& x, const Expr& y, const Expr& modulus) {
  // The most by which the estimate can be too large.
  constexpr int kSlack = 32;
  const Expr estimate = to_int(to_float(x) * to_float(y) / to_float(modulus));
  return to_int(to_word(x * y - (estimate - kSlack) * modulus) % to_word(modulus));
}

/// In units of b's last place, a is its significand times a power of two. That power is reduced by repeated squaring.
Expr remainder(const Expr& a, const Expr& b) {
  constexpr int kSquarings = 4;
  const Expr modulus = significand_of(b);
  const Expr gap = max(exponent_of(a) - exponent_of(b), 0);
  Expr power = Expr(1) << (gap >> kSquarings);
  for (int bit = kSquarings - 1; bit >= 0; --bit) power = modular_product(power, power << (gap >> bit & 1), modulus);
  const Expr rest = to_float(modular_product(power, significand_of(a), modulus));
  const Expr scale = exponent_of(b) - (kBias + kFractionBits);
  const Expr is_normal = less(0.0, rest) & less(0, exponent_of(rest) + scale);
  const Expr exact = from_bits(select(is_normal, bits(rest) + scale * kLeadingOne, 0) | sign_bit(bits(a)));
  const Expr is_undefined = equal(exponent_of(a), kInfiniteExponent) | has_nan_bits(b) | equal(magnitude_bits(b), 0);
  return select(is_undefined, kNaN, select(less(magnitude_bits(a), magnitude_bits(b)), a, exact));
}

Expr power(const Expr& base, const Expr& exponent) {
  // Small whole exponents multiply out, so that 3^4 is exactly 81.
  constexpr int kExponentBits = 5;
  const Expr is_small = is_whole(exponent) & less(abs(exponent), 1 << kExponentBits);
  const Expr count = to_int(abs(exponent));
  Expr product = 1.0;
  Expr square = base;
  for (int bit = 0; bit < kExponentBits; ++bit, square = square * square) {
    product = select(equal(count & (1 << bit), 0), product, product * square);
  }
  const Expr is_reciprocal = less(exponent, 0.0);
  const Expr at_zero = select(is_reciprocal, kInfinity, 0.0);
  const Expr size = select(equal(base, 0.0), at_zero, select(equal(abs(base), 1.0), 1.0, pow(abs(base), exponent)));
  const Expr of_negative = select(is_whole(exponent * 0.5), size, select(is_whole(exponent), -size, kNaN));
  const Expr general = select(has_nan_bits(base), base, select(less(base, 0.0), of_negative, size));
  return select(is_small, select(is_reciprocal, 1.0 / product, product), general);
}

/// Below this, a Taylor series replaces a formula that would cancel.
constexpr double kNearZero = 0.25;

Expr hyperbolic_tangent(const Expr& x) {
  const Expr decay = exp(abs(x) * -2.0);
  const Expr series = x * polynomial(x * x, {1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835});
  return select(greater_equal(abs(x), kNearZero), with_sign_of(x, (1.0 - decay) / (1.0 + decay)), series);
}

/// Formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
Expr error_function(const Expr& x) {
  const Expr t = 1.0 / (abs(x) * 0.3275911 + 1.0);
  const Expr tail = polynomial(t, {0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429});
  const Expr series = x * (2 * std::numbers::inv_sqrtpi) * polynomial(x * x, {1, -1.0 / 3, 1.0 / 10, -1.0 / 42});
  return select(greater_equal(abs(x), kNearZero), with_sign_of(x, 1.0 - tail * exp(-(x * x))), series);
}

/// The exponent of one half. Smaller angles need no reducing.
constexpr int kLeastReduced = kBias - 1;

/// The first 96 bits after the point of u / (2 pi), where u is the last place of x. Those before it are whole turns.
std::vector<Expr> turns_per_unit(const Expr& x) {
  // 2^-24 / (2 pi), which is that for the least x.
  constexpr std::array<std::uint32_t, 8> kWords = {0x00000028, 0xbe60db93, 0x91054a7f, 0x09d5f47d,
                                                   0x4d377036, 0xd8a5664f, 0x10e4107f, 0x9458eaf7};
  const Expr skipped = max(exponent_of(x) - kLeastReduced, 0);
  const auto word = [&](int position) {
    Expr found = integer_constant(DType::UInt32, kWords[position]);
    for (int first = 1; first <= 4; ++first) {
      found = select(less(skipped, first * 32), found, integer_constant(DType::UInt32, kWords[first + position]));
    }
    return found;
  };
  const Expr shift = to_word(skipped & 31);
  const auto shifted = [&](int position) { return word(position) << shift | word(position + 1) >> 1 >> (31 - shift); };
  return {shifted(0), shifted(1), shifted(2)};
}

struct Reduced {
  /// Within an eighth of a turn.
  Expr angle;
  Expr quarter_turns;
};

/// Payne and Hanek's reduction of |x|, by way of the fraction of a turn that it is, as two words.
Reduced reduce_angle(const Expr& x) {
  const std::vector<Expr> unit = turns_per_unit(x);
  const Expr units = to_word(significand_of(x));
  const Expr lowest_carry = to_word(to_float(units) * to_float(unit[2]) * 0x1p-32);
  Expr carry = lowest_carry;
  // A significand times a byte fits a word.
  for (int bit = 0; bit < 32; bit += 8) carry = (units * (unit[1] >> bit & 255) + carry) >> 8;
  const Expr low = units * unit[1] + lowest_carry;
  // Both words are read as signed, so that an angle just short of a quarter turn is no difference of large floats.
  const Expr high = units * unit[0] + carry + (low >> 31);
  const Expr rest = to_float(to_int(high << 2) >> 2) + to_float(to_int(low)) * 0x1p-32;
  const Expr is_small = less(exponent_of(x), kLeastReduced);
  return {.angle = select(is_small, abs(x), rest * (2 * std::numbers::pi * 0x1p-32)),
          .quarter_turns = select(is_small, 0, to_int((high + (1 << 29)) >> 30))};
}

/// sin(|x| + quarter_turns * pi / 2). The built-ins may be 2^-11 off, and anything at all outside [-pi, pi].
Expr sine_of_size(const Expr& x, int quarter_turns) {
  const Reduced reduced = reduce_angle(x);
  const Expr& angle = reduced.angle;
  const Expr quadrant = reduced.quarter_turns + quarter_turns;
  const Expr square = angle * angle;
  const Expr odd = angle * polynomial(square, {1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880});
  const Expr even = polynomial(square, {1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320});
  const Expr size = select(equal(quadrant & 1, 0), odd, even);
  return select(equal(exponent_of(x), kInfiniteExponent), kNaN, select(equal(quadrant & 2, 0), size, -size));
}

/// The built-in may be 4096 ULP off. Identities bring the argument within tan(pi / 8), where the series is short.
Expr arc_tangent(const Expr& x) {
  const Expr is_steep = greater(abs(x), std::numbers::sqrt2 + 1);
  const Expr is_middling = greater(abs(x), std::numbers::sqrt2 - 1);
  const Expr t = select(is_steep, -1.0 / abs(x), select(is_middling, (abs(x) - 1.0) / (abs(x) + 1.0), abs(x)));
  const Expr series = t * polynomial(t * t, {1, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11, 1.0 / 13, -1.0 / 15});
  return with_sign_of(x,
                      series + select(is_steep, std::numbers::pi / 2, select(is_middling, std::numbers::pi / 4, 0.0)));
}

}  // namespace

std::optional<Expr> with_portable_math(const Expr& expr) {
  if (expr->operands.empty() || expr.operand(0).type() != DType::Float32) return std::nullopt;
  const Expr& a = expr->operands.front();
  const Expr& b = expr->operands.back();
  switch (expr.op()) {
    case Op::Div: return constant_value(a) == 1 ? std::nullopt : std::optional(exact_quotient(a, b));
    case Op::Rem: return remainder(a, b);
    case Op::Pow: return power(a, b);
    // Relu and Clip pass a NaN on, which the built-ins would drop.
    case Op::Min: return constant_value(b) ? std::optional(select(less(b, a), b, a)) : std::nullopt;
    case Op::Max: return constant_value(b) ? std::optional(select(less(a, b), b, a)) : std::nullopt;
    case Op::Sqrt: return exact_root(a);
    case Op::Log: return select(greater(a, 0.0), expr, select(equal(a, 0.0), -kInfinity, kNaN));
    case Op::Sin: return with_sign_of(a, sine_of_size(a, 0));
    case Op::Cos: return sine_of_size(a, 1);
    case Op::Atan: return arc_tangent(a);
    case Op::Tanh: return hyperbolic_tangent(a);
    case Op::Erf: return error_function(a);
    case Op::IsNaN: return has_nan_bits(a);
    default: return std::nullopt;
  }
}

}  // namespace webkiln
