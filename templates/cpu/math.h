// The scalar IR's operations, for numbers and for vectors. There is no C library: the common float functions are
// polynomials good to a few units in the last place, and the rest are the host's.
#pragma once

#include "vector.h"

#ifdef __wasm__
#define HOST_MATH(name) __attribute__((import_module("Math"), import_name(#name)))
#else
#define HOST_MATH(name) asm(#name) __attribute__((visibility("default")))
#endif
double exp(double) HOST_MATH(exp);
double log(double) HOST_MATH(log);
double sin(double) HOST_MATH(sin);
double cos(double) HOST_MATH(cos);
double atan(double) HOST_MATH(atan);
double tanh(double) HOST_MATH(tanh);
double host_pow(double, double) HOST_MATH(pow);

constexpr float kInfinity = __builtin_inff();

template <typename X>
INLINE X abs(X x) {
  return __builtin_elementwise_abs(x);
}
template <typename X>
INLINE X floor(X x) {
  return __builtin_elementwise_floor(x);
}
template <typename X>
INLINE X ceil(X x) {
  return __builtin_elementwise_ceil(x);
}
template <typename X>
INLINE X round(X x) {
  return __builtin_elementwise_rint(x);
}
template <typename X>
INLINE X sqrt(X x) {
  return __builtin_elementwise_sqrt(x);
}

template <typename Integer>
INLINE Integer div(Integer a, Integer b) {
  constexpr bool kIsSigned = Integer(-1) < 0;
  return b == 0 ? 0 : (kIsSigned && b == Integer(-1) ? -a : a / b);
}

template <typename Integer>
INLINE Integer rem(Integer a, Integer b) {
  return b == 0 ? 0 : a - div(a, b) * b;
}

inline double rem(double a, double b) {
  double rest = abs(a);
  const double divisor = abs(b);
  if (!(rest < kInfinity && divisor > 0)) return __builtin_nan("");
  // Long division in base two, where every subtraction is exact.
  double multiple = divisor;
  while (multiple * 2 <= rest) multiple *= 2;
  for (; rest >= divisor; multiple /= 2) {
    if (rest >= multiple) rest -= multiple;
  }
  return __builtin_copysign(rest, a);
}

INLINE float rem(float a, float b) { return static_cast<float>(rem(double{a}, double{b})); }

inline double pow(double base, double exponent) {
  // JavaScript gives NaN where C gives 1.
  return base == 1 || (base == -1 && abs(exponent) == kInfinity) ? 1 : host_pow(base, exponent);
}

inline double erf(double x) {
  if (abs(x) > 6) return __builtin_copysign(1, x);
  // The series of erf(x) * exp(x^2) has terms of one sign, so nothing cancels.
  double sum = x;
  double term = x;
  for (int n = 3; abs(term) > 1e-17 * abs(sum); n += 2) sum += term *= 2 * x * x / n;
  return 1.1283791670955126 * exp(-x * x) * sum;
}

/// The coefficients start at the constant term.
template <float First, float... Rest, IsVector X>
INLINE X polynomial(X x) {
  if constexpr (sizeof...(Rest) == 0) {
    return constant<First, X>();
  } else {
    return multiply_add(polynomial<Rest...>(x), x, constant<First, X>());
  }
}

/// Adding this rounds a float to a whole number, which then stands in its low bits.
constexpr float kRounder = 0x1.8p23F;

/// Results below 2^-125 come out as zero.
template <IsVector X>
INLINE X exp(X x) {
  x = min(max(x, constant<-87.5F, X>()), constant<89.0F, X>());
  // x = n ln 2 + r. The power of two is built as 2^(n - 1), so that both ends of the range fall out of its bits.
  const X shifted = multiply_add(x, constant<1.44269504F, X>(), constant<kRounder + 126.0F, X>());
  const X n = shifted - constant<kRounder + 126.0F, X>();
  const X r = multiply_add(n, constant<2.12194440e-4F, X>(), multiply_add(n, constant<-0.693359375F, X>(), x));
  const X doubled = polynomial<2.0F, 1.99999941F, 0.999982966F, 0.333352752F, 0.0837961982F, 0.0165805674F>(r);
  return doubled * bit_cast<X>(bit_cast<Vector<u32, kLanesOf<X>>>(shifted) << 23);
}

/// Results below 2^-123 come out as zero. It takes two thirds of the operations that 1 / (1 + exp(-x)) does.
template <IsVector X>
INLINE X sigmoid(X x) {
  // exp(-x) = 2^n 2^r. At the ends of the range, the bits of 2^n are those of zero and of infinity.
  const X power = min(max(x * constant<-1.44269504F, X>(), constant<-127.0F, X>()), constant<128.0F, X>());
  const X shifted = power + constant<kRounder + 127.0F, X>();
  const X r = power - (shifted - constant<kRounder + 127.0F, X>());
  // 2^r = top / bottom, which needs no division of its own.
  const X even = multiply_add(r, r, constant<25.039112F, X>());
  const X top = multiply_add(r, constant<8.67784F, X>(), even);
  const X bottom = multiply_add(r, constant<-8.67784F, X>(), even);
  return bottom / multiply_add(top, bit_cast<X>(bit_cast<Vector<u32, kLanesOf<X>>>(shifted) << 23), bottom);
}

template <IsVector X>
INLINE X log(X x) {
  const auto tiny = x < 0x1p-126F;
  const auto bits = bit_cast<Vector<i32, kLanesOf<X>>>(tiny ? x * 0x1p24F : x);
  // x = m 2^n with m in [sqrt(1/2), sqrt(2)), and log m = 2 atanh(s).
  const auto n = (bits - 0x3f3504f3) >> 23;
  const X m = bit_cast<X>(bits - (n << 23));
  const X s = (m - 1.0F) / (m + 1.0F);
  const X series = s * polynomial<2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9>(s * s);
  const X finite = multiply_add(convert<float>(n - (tiny & 24)), splat_as<kLanesOf<X>>(0.693147181F), series);
  const X otherwise = x == 0.0F ? splat_as<kLanesOf<X>>(-kInfinity) : splat_as<kLanesOf<X>>(__builtin_nanf(""));
  return x == kInfinity ? x : (x > 0.0F ? finite : otherwise);
}

/// `inside` where |x| is at most `Limit`, and exactly 1 or -1 beyond.
template <float Limit, IsVector X>
INLINE X saturate_beyond(X x, X inside) {
  return x * x > constant<Limit * Limit, X>() ? min(max(x, constant<-1.0F, X>()), constant<1.0F, X>()) : inside;
}

template <IsVector X>
INLINE X tanh(X x) {
  const X z = x * x;
  const X top = polynomial<1.0F, 0.133810264F, 0.00349558904F, 2.06090965e-05F, 1.33546792e-08F>(z);
  const X bottom = polynomial<1.0F, 0.46714342F, 0.0258769857F, 0.000328563628F, 7.77656597e-07F>(z);
  return saturate_beyond<7.9F>(x, x * top / bottom);
}

template <IsVector X>
INLINE X erf(X x) {
  const X z = x * x;
  const X top =
      polynomial<1.12837915F, 0.189667624F, 0.0526681906F, 0.00373838098F, 0.00028506309F, 2.06646851e-06F>(z);
  const X bottom = polynomial<1.0F, 0.501421336F, 0.11381929F, 0.0149143468F, 0.00115738483F, 3.82700182e-05F>(z);
  return saturate_beyond<3.7F>(x, x * top / bottom);
}

/// Within 4e-7 of |x|, in half the time that going through erf takes.
template <IsVector X>
INLINE X gelu(X x) {
  const X size = abs(x);
  // The eighth root of the normal distribution's tail is smooth enough for a polynomial.
  X tail = polynomial<0.917004108F, -0.0914606601F, -0.0319049284F, -0.000734544476F, 0.0015856392F, -2.16495464e-05F,
                      -3.94354283e-05F, 3.53935525e-06F>(size);
  tail *= tail;
  tail *= tail;
  tail = size < constant<5.5F, X>() ? tail * tail : X{};
  return x * abs((x > X{} ? constant<1.0F, X>() : X{}) - tail);
}

INLINE float gelu(float x) { return gelu(splat(x))[0]; }
INLINE float exp(float x) { return exp(splat(x))[0]; }
INLINE float sigmoid(float x) { return sigmoid(splat(x))[0]; }
INLINE float log(float x) { return log(splat(x))[0]; }
INLINE float tanh(float x) { return tanh(splat(x))[0]; }
INLINE float erf(float x) { return erf(splat(x))[0]; }
INLINE float sin(float x) { return static_cast<float>(sin(double{x})); }
INLINE float cos(float x) { return static_cast<float>(cos(double{x})); }
INLINE float atan(float x) { return static_cast<float>(atan(double{x})); }
INLINE float pow(float a, float b) { return static_cast<float>(pow(double{a}, double{b})); }

/// No step passes through a subnormal float, which is very slow on many processors.
template <IsVector X>
INLINE auto from_half(X half) {
  using Real = Vector<float, kLanesOf<X>>;
  const Real normal = bit_cast<Real>(((half << 13) & constant<0x0fffe000, X>()) + constant<(112 << 23), X>());
  // A subnormal half lacks the leading one that `normal` gave it, and only then is the second of these the smaller.
  const Real finite = min(normal, normal + normal - constant<0x1p-14F, Real>());
  const X infinite = (normal >= constant<0x1p16F, Real>()) & constant<0x7f800000, X>();
  return bit_cast<Real>(bit_cast<X>(finite) | infinite | (half >> 15 << 31));
}

INLINE float from_half(i32 half) { return from_half(splat(half))[0]; }

/// The 4-bit code at `at`, given the byte that holds it. `Code` is i32 or u32, and gives it its sign.
template <typename Code>
INLINE i32 nibble_of(u32 byte, int at) {
  return static_cast<Code>(byte << (28 - (at & 1) * 4)) >> 28;
}

template <typename Code>
INLINE i32 nibble(const u8* codes, int at) {
  return nibble_of<Code>(codes[at >> 1], at);
}

/// The low half of every lane holds the same four codes.
template <typename Code>
INLINE Ints nibbles_of(Words codes) {
  // If it saw these, the compiler would shift instead, which wasm can only do a lane at a time.
  Words powers = {1U << 28, 1U << 24, 1U << 20, 1U << 16};
  pin(powers);
  return bit_cast<Ints>(bit_cast<Vector<Code>>(codes * powers) >> 28);
}

/// `at` is even.
template <typename Code>
INLINE Ints nibbles(const u8* codes, int at) {
  return nibbles_of<Code>(splat(u32{*reinterpret_cast<const u16*>(codes + (at >> 1))}));
}
