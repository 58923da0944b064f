// The vector types of the C++ kernels, and all that depends on the instruction set.
#pragma once

#include "sizes.h"

using namespace cpu;

#define INLINE inline __attribute__((always_inline))

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

/// The floats in the widest register.
#if defined(__AVX512F__)
constexpr int kMostLanes = 16;
#elif defined(__AVX2__)
constexpr int kMostLanes = 8;
#else
constexpr int kMostLanes = kLanes;
#endif

template <typename Number, int Lanes = kLanes>
using Vector __attribute__((vector_size(Lanes * sizeof(Number)), aligned(sizeof(Number)))) = Number;
using Floats = Vector<float>;
using Words = Vector<u32>;
/// Also holds conditions, as all ones or all zeros.
using Ints = Vector<i32>;
using WideFloats = Vector<float, kWideLanes>;
using WideWords = Vector<u32, kWideLanes>;
using WideInts = Vector<i32, kWideLanes>;

template <typename AnyVector>
constexpr int kLanesOf = __builtin_vectorelements(AnyVector);

template <typename X>
concept IsVector = requires(X x) { x[0]; };

template <typename To, typename From>
INLINE To bit_cast(From x) {
  return __builtin_bit_cast(To, x);
}

template <int Lanes, typename Number>
INLINE Vector<Number, Lanes> splat_as(Number x) {
  // Unlike adding it, subtracting zero changes no float, so it compiles to nothing.
  return x - Vector<Number, Lanes>{};
}

template <typename Number>
INLINE Vector<Number> splat(Number x) {
  return splat_as<kLanes>(x);
}

template <typename Number>
INLINE Vector<Number, kWideLanes> splat_wide(Number x) {
  return splat_as<kWideLanes>(x);
}

template <typename Number, int Lanes>
struct Halved {
  Vector<Number, Lanes / 2> low, high;
};

template <IsVector X>
INLINE auto halves_of(X x) {
  return bit_cast<Halved<float, kLanesOf<X>>>(x);
}

/// A splat that is read from memory, once, before a loop. V8 would build a vector constant with three instructions at
/// every use; being weak hides the value from the compiler, which would otherwise make it one again.
template <auto Number>
__attribute__((weak)) extern const Vector<decltype(Number)> kSplat = {Number, Number, Number, Number};

#ifndef KEEPS_CONSTANTS_IN_MEMORY
#define KEEPS_CONSTANTS_IN_MEMORY true
#endif

template <auto Number, typename AnyVector = Vector<decltype(Number)>>
INLINE AnyVector constant() {
  if constexpr (KEEPS_CONSTANTS_IN_MEMORY && kLanesOf<AnyVector> == kLanes) {
    return kSplat<Number>;
  } else {
    return splat_as<kLanesOf<AnyVector>>(Number);
  }
}

/// Keeps the work that made `x` in its place. The compiler orders wasm for a stack machine, blind to registers, and V8
/// keeps the order that it is given.
template <typename AnyValue>
INLINE void pin([[maybe_unused]] AnyValue& x) {
#ifdef __wasm__
  asm volatile("" : "+r"(x));
#endif
}

constexpr int kLineBytes = 64;

/// WebAssembly has no prefetch, but a load whose result is dropped also sets the processor's own prefetcher going.
INLINE void prefetch(const u8* address) {
#ifdef __wasm__
  static_cast<void>(*static_cast<const volatile u8*>(address));
#else
  __builtin_prefetch(address, 0, 2);
#endif
}

template <typename To, typename From>
INLINE Vector<To, kLanesOf<From>> convert(From x) {
  return __builtin_convertvector(x, Vector<To, kLanesOf<From>>);
}

template <typename Number, int Lanes = kLanes>
struct __attribute__((packed, may_alias)) Unaligned {
  Vector<Number, Lanes> lanes;
};

template <typename Number>
INLINE Vector<Number> load(const Number* from) {
  return reinterpret_cast<const Unaligned<Number>*>(from)->lanes;
}

template <typename Number>
INLINE void store(Number* to, Vector<Number> x) {
  reinterpret_cast<Unaligned<Number>*>(to)->lanes = x;
}

template <int Lanes, typename Number>
INLINE Vector<Number, Lanes> load_as(const Number* from) {
  return reinterpret_cast<const Unaligned<Number, Lanes>*>(from)->lanes;
}

template <typename Number>
INLINE Vector<Number, kWideLanes> load_wide(const Number* from) {
  return load_as<kWideLanes>(from);
}

template <typename Number, typename Wide>
  requires(kLanesOf<Wide> > kLanes)
INLINE void store(Number* to, Wide x) {
  __builtin_memcpy(to, &x, sizeof(x));
}

/// a * b + c, rounded once or twice.
template <typename AnyFloats>
INLINE AnyFloats multiply_add(AnyFloats a, AnyFloats b, AnyFloats c) {
#if defined(__wasm_relaxed_simd__)
  return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
#elif defined(__wasm__)
  return a * b + c;
#else
  return __builtin_elementwise_fma(a, b, c);
#endif
}

/// Adds to each lane of `sums` the two products of the signed 16-bit halves of that lane of `a` and of `b`.
template <typename AnyInts>
INLINE AnyInts dot_pairs(AnyInts a, AnyInts b, AnyInts sums) {
  [[maybe_unused]] const auto x = bit_cast<Vector<i16, 2 * kLanesOf<AnyInts>>>(a);
  [[maybe_unused]] const auto y = bit_cast<Vector<i16, 2 * kLanesOf<AnyInts>>>(b);
#if defined(__wasm__)
  return sums + __builtin_wasm_dot_s_i32x4_i16x8(x, y);
#elif defined(__AVX2__)
  AnyInts products;
  asm("vpmaddwd %2, %1, %0" : "=v"(products) : "v"(a), "v"(b));
  return sums + products;
#else
  return sums + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#endif
}

/// The lanes of both, in order, as signed 16-bit numbers, which they must fit.
INLINE Ints narrow_to_halves(Ints a, Ints b) {
#ifdef __wasm__
  return bit_cast<Ints>(__builtin_wasm_narrow_s_i16x8_i32x4(a, b));
#else
  return bit_cast<Ints>(convert<i16>(__builtin_shufflevector(a, b, 0, 1, 2, 3, 4, 5, 6, 7)));
#endif
}

/// The signed 16-bit numbers of both, in order, saturated to signed bytes.
INLINE Ints narrow_to_bytes(Ints a, Ints b) {
  using Halves = Vector<i16, 8>;
#ifdef __wasm__
  return bit_cast<Ints>(__builtin_wasm_narrow_s_i8x16_i16x8(bit_cast<Halves>(a), bit_cast<Halves>(b)));
#else
  const auto both = __builtin_shufflevector(bit_cast<Halves>(a), bit_cast<Halves>(b), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
                                            11, 12, 13, 14, 15);
  return bit_cast<Ints>(convert<i8>(
      __builtin_elementwise_min(__builtin_elementwise_max(both, splat_as<16>(i16{-128})), splat_as<16>(i16{127}))));
#endif
}

/// The sum of the two signed 16-bit halves of each lane.
template <typename AnyInts>
INLINE AnyInts add_halves(AnyInts x) {
  return dot_pairs(x, constant<0x00010001, AnyInts>(), AnyInts{});
}

#if defined(__wasm_relaxed_simd__) || defined(__AVX2__)
constexpr bool kDotsBytePairs = true;
#else
constexpr bool kDotsBytePairs = false;
#endif

/// In each 16-bit half of a lane, the sum of two products: of the signed bytes of `a`, and of those of `b`, which must
/// be below 128. Only where `kDotsBytePairs`.
template <typename AnyInts>
INLINE AnyInts dot_byte_pairs(AnyInts a, AnyInts b) {
  AnyInts sums = {};
#if defined(__wasm_relaxed_simd__)
  using Bytes = Vector<i8, 16>;
  sums = bit_cast<Ints>(__builtin_wasm_relaxed_dot_i8x16_i7x16_s_i16x8(bit_cast<Bytes>(a), bit_cast<Bytes>(b)));
#elif defined(__AVX2__)
  asm("vpmaddubsw %1, %2, %0" : "=v"(sums) : "v"(a), "v"(b));
#endif
  return sums;
}

/// How `dot_quads` reads the bytes of its second operand on this processor. Missing also stands for one that would
/// saturate or wrap its partial sums.
enum class ByteDot { Missing, Unsigned, Signed };

#if defined(__wasm_relaxed_simd__) || defined(__AVX512F__)
constexpr bool kMayDotBytes = true;
#else
constexpr bool kMayDotBytes = false;
#endif

/// Adds to each lane of `sums` the four products of the signed bytes of that lane of `a` and the bytes of `b`'s.
template <typename AnyInts>
INLINE AnyInts dot_quads(AnyInts a, AnyInts b, AnyInts sums) {
#if defined(__wasm_relaxed_simd__)
  using Bytes = Vector<i8, 16>;
  sums = __builtin_wasm_relaxed_dot_i8x16_i7x16_add_s_i32x4(bit_cast<Bytes>(a), bit_cast<Bytes>(b), sums);
#elif defined(__AVX512F__)
  asm("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
#endif
  return sums;
}

#if defined(__wasm_relaxed_simd__)
/// WebAssembly leaves the result open for bytes above 127, but an engine must always give the same one.
INLINE ByteDot find_byte_dot() {
  const volatile i32 extremes[] = {i32(0x80808080), 0x7f7f7f7f, -1};
  const auto dot = [&](int a, int b) { return dot_quads(splat(extremes[a]), splat(extremes[b]), Ints{})[0]; };
  if (dot(0, 2) == 4 * -128 * 255 && dot(1, 2) == 4 * 127 * 255) return ByteDot::Unsigned;
  return dot(0, 0) == 4 * -128 * -128 && dot(1, 0) == 4 * 127 * -128 ? ByteDot::Signed : ByteDot::Missing;
}
#elif defined(__AVX512F__)
/// Set when the addon loads.
inline bool has_vnni = false;
INLINE ByteDot find_byte_dot() { return has_vnni ? ByteDot::Unsigned : ByteDot::Missing; }
#else
INLINE ByteDot find_byte_dot() { return ByteDot::Missing; }
#endif

#if defined(__wasm_relaxed_simd__) || defined(__aarch64__)
constexpr bool kMayHaveManyRegisters = true;
#else
constexpr bool kMayHaveManyRegisters = false;
#endif

/// Whether the processor has 32 registers of four floats, as 64-bit Arm does. From wasm, it is the one that both makes
/// its NaNs positive, unlike x86, and rounds a multiply-add once, unlike 32-bit Arm. A wrong guess costs only time.
INLINE bool has_many_registers() {
#ifdef __wasm_relaxed_simd__
  static const volatile Floats kTerms[] = {{__builtin_inff(), 1 + 0x1p-12F}, {0, -1 - 0x1p-12F}, {0, 1 + 0x1p-11F}};
  return __builtin_wasm_bitmask_i32x4(bit_cast<Ints>(multiply_add(kTerms[0], kTerms[1], kTerms[2]))) == 0b10;
#else
  return kMayHaveManyRegisters;
#endif
}

#ifdef __wasm__
// The pseudo forms are one instruction on x86, and keep a NaN on the left.
INLINE Floats min(Floats a, Floats b) { return __builtin_wasm_pmin_f32x4(a, b); }
INLINE Floats max(Floats a, Floats b) { return __builtin_wasm_pmax_f32x4(a, b); }
#endif

template <typename Number>
INLINE Number min(Number a, Number b) {
  return b < a ? b : a;
}

template <typename Number>
INLINE Number max(Number a, Number b) {
  return a < b ? b : a;
}

template <IsVector X, typename Combine>
INLINE float fold_lanes(X x, const Combine& combine) {
  if constexpr (kLanesOf<X> == kLanes) {
    return combine(combine(x[0], x[1]), combine(x[2], x[3]));
  } else {
    return fold_lanes(combine(halves_of(x).low, halves_of(x).high), combine);
  }
}

template <IsVector X>
INLINE float sum_of(X x) {
  return fold_lanes(x, [](auto a, auto b) { return a + b; });
}

template <IsVector X>
INLINE float largest_of(X x) {
  return fold_lanes(x, [](auto a, auto b) { return max(a, b); });
}

/// A condition's lanes as the low bits of a number.
INLINE int bits_of(Ints condition) {
#ifdef __wasm__
  return __builtin_wasm_bitmask_i32x4(condition);
#else
  return __builtin_reduce_or(condition & Ints{1, 2, 4, 8});
#endif
}

/// For each set of lanes, the bytes of those lanes in order.
inline constexpr struct Compressions {
  constexpr Compressions() {
    for (int lanes = 0; lanes < 16; ++lanes) {
      for (int byte = 0, kept = 0; byte < 16; ++byte) {
        if ((lanes >> byte / 4 & 1) != 0) bytes[lanes][kept++] = static_cast<i8>(byte);
      }
    }
  }
  i8 bytes[16][16] = {};
} kCompressions;

/// Moves the lanes that `bits_of` would call `lanes` to the front.
INLINE Ints compress(Ints x, int lanes) {
  const auto bytes = bit_cast<Vector<i8, 16>>(x);
  const auto order = load_as<16>(kCompressions.bytes[lanes]);
#if defined(__wasm_relaxed_simd__)
  return bit_cast<Ints>(__builtin_wasm_relaxed_swizzle_i8x16(bytes, order));
#elif defined(__wasm__)
  return bit_cast<Ints>(__builtin_wasm_swizzle_i8x16(bytes, order));
#else
  return bit_cast<Ints>(__builtin_shufflevector(bytes, order));
#endif
}

INLINE void transpose(Floats (&rows)[4]) {
  const Floats low01 = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Floats low23 = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Floats high01 = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Floats high23 = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = __builtin_shufflevector(low01, low23, 0, 1, 4, 5);
  rows[1] = __builtin_shufflevector(low01, low23, 2, 3, 6, 7);
  rows[2] = __builtin_shufflevector(high01, high23, 0, 1, 4, 5);
  rows[3] = __builtin_shufflevector(high01, high23, 2, 3, 6, 7);
}

/// Writes up to a vector more than `count`, and reads as far.
INLINE void copy_generously(float* to, const float* from, int count) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < count; i += kLanes) store(to + i, load(from + i));
}

INLINE void clear_generously(float* to, int count) {
#pragma clang loop unroll(disable)
  for (int i = 0; i < count; i += kLanes) store(to + i, Floats{});
}
