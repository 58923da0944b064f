#include "transpiler/ir/portable_math.h"

// Otherwise both libraries use the processor's own instructions, fused multiply-adds among them.
#define EIGEN_DONT_VECTORIZE
#define XSIMD_WITH_EMULATED 1

#include <Eigen/Core>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <optional>
#include <xsimd/xsimd.hpp>

// Eigen's pow and erf rest on this, which for a scalar would be the C library's.
template <>
inline double Eigen::internal::pexp(const double& a) {
  return webkiln::portable::exp(a);
}

#include <unsupported/Eigen/SpecialFunctions>

namespace webkiln::portable {
namespace {

using Batch = xsimd::batch<double, xsimd::emulated<128>>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Eigen takes the binary exponent of a result as an int, so it must see no logarithm beyond this.
constexpr double kFarOutOfRange = 800;

/// sin(x + quarter_turns * pi / 2). xsimd's quicker ways to reduce the angle lose digits near multiples of pi / 2.
double turned_sine(double x, int quarter_turns) {
  if (!std::isfinite(x)) return std::nan("");
  std::array<double, 2> angle{};
  const int quadrant = xsimd::detail::__ieee754_rem_pio2(x, angle.data()) + quarter_turns;
  const auto [sines, cosines] = xsimd::sincos(Batch(angle[0]));
  const double sine = sines.get(0);
  const double cosine = cosines.get(0);
  const double value = quadrant % 2 == 0 ? sine + angle[1] * cosine : cosine - angle[1] * sine;
  return (quadrant & 2) == 0 ? value : -value;
}

/// Whether a * b is `product` without rounding. The rounding error of a tiny one would itself vanish.
bool is_product(double product, double a, double b) { return product > 0x1p-900 && std::fma(a, b, -product) == 0; }

/// The power of a positive base, if roots and products reach it without rounding, as they do 9^1.5.
std::optional<double> exact_power(double base, double exponent) {
  // No double but a power of two has a higher exact power or root, and Eigen gets those right.
  constexpr double kHighest = 64;
  if (std::fabs(exponent) > kHighest || std::fmod(exponent, 1 / kHighest) != 0) return std::nullopt;
  while (exponent != std::floor(exponent)) {
    const double root = std::sqrt(base);
    if (!is_product(base, root, root)) return std::nullopt;
    base = root;
    exponent *= 2;
  }
  double power = base;
  for (int factors = 1; factors < std::fabs(exponent); ++factors) {
    if (!is_product(power * base, power, base)) return std::nullopt;
    power *= base;
  }
  return exponent < 0 ? 1 / power : power;
}

double power_of_magnitude(double base, double exponent) {
  if (base == 1) return 1;
  // With an exponent of 2^63, even the neighbours of 1 overflow or vanish.
  if (base == 0 || base == kInfinity || std::fabs(exponent) >= 0x1p63) {
    return (base > 1) == (exponent > 0) ? kInfinity : 0;
  }
  if (const auto exact = exact_power(base, exponent)) return *exact;
  if (const double size = exponent * log(base); std::fabs(size) > kFarOutOfRange) return size > 0 ? kInfinity : 0;
  // Eigen adds 1 to the mantissa, which loses the last bit, and a large exponent magnifies that. So that bit goes
  // apart.
  const double even = std::isnormal(base) ? std::bit_cast<double>(std::bit_cast<std::uint64_t>(base) & ~1ULL) : base;
  const double power = Eigen::internal::generic_pow_impl(even, exponent);
  if (power == kInfinity) return power;
  return power + power * xsimd::expm1(Batch(exponent * ((base - even) / base))).get(0);
}

}  // namespace

double exp(double x) {
  if (std::isnan(x)) return x;
  if (std::fabs(x) > kFarOutOfRange) return x > 0 ? kInfinity : 0;
  // xsimd's is the more accurate, but gives up short of the largest and the smallest results.
  constexpr double kWithinRange = 700;
  return std::fabs(x) < kWithinRange ? xsimd::exp(Batch(x)).get(0) : Eigen::internal::pexp_double(x);
}

double log(double x) {
  constexpr double kLogOfScale = 64 * std::numbers::ln2;
  const bool is_subnormal = std::fpclassify(x) == FP_SUBNORMAL;
  return is_subnormal ? log(x * 0x1p64) - kLogOfScale : xsimd::log(Batch(x)).get(0);
}

double sin(double x) { return x == 0 ? x : turned_sine(x, 0); }
double cos(double x) { return turned_sine(x, 1); }
double atan(double x) { return xsimd::atan(Batch(x)).get(0); }

double tanh(double x) {
  // xsimd turns x into an integer even where it does not use that.
  constexpr double kSaturated = 20;
  if (std::isnan(x)) return x;
  return std::fabs(x) > kSaturated ? std::copysign(1.0, x) : xsimd::tanh(Batch(x)).get(0);
}

double erf(double x) {
  constexpr double kSaturated = 6;
  return std::fabs(x) > kSaturated ? std::copysign(1.0, x) : Eigen::internal::generic_fast_erf<double>::run(x);
}

double pow(double base, double exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (std::isnan(base) || std::isnan(exponent)) return base + exponent;
  if (base < 0 && base != -kInfinity && exponent != std::floor(exponent)) return std::nan("");
  const double magnitude = power_of_magnitude(std::fabs(base), exponent);
  return std::fabs(std::fmod(exponent, 2)) == 1 ? std::copysign(magnitude, base) : magnitude;
}

}  // namespace webkiln::portable
