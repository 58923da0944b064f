// Every operation of the statements, for every type that has it, as a function named OPERATION.TYPE. codegen/wasm
// copies their bodies into a model's code. So Clang chooses the instructions, and wasm computes just what math.h says.

// The copies read their constants from memory too, but codegen/wasm must see the values to arrange that.
#define KEEPS_CONSTANTS_IN_MEMORY false
#include "kernel.h"

using int32 = i32;
using uint32 = u32;
using int64 = i64;
using uint64 = u64;
using float32 = float;
using float64 = double;
using boolx4 = Ints;
using int32x4 = Ints;
using uint32x4 = Words;
using float32x4 = Floats;

#define PASTED(a, b) a##b
#define NUMBERED(number) PASTED(operation_, number)
#define DEFINE(name, Result, parameters, value) \
  EXPORTED(name) Result NUMBERED(__COUNTER__) parameters { return value; }
#define UNARY(name, T, value) DEFINE(name "." #T, T, (T a), value)
#define BINARY(name, T, value) DEFINE(name "." #T, T, (T a, T b), value)

#define COMPARISONS(T, Truth)                         \
  DEFINE("less." #T, Truth, (T a, T b), a < b)        \
  DEFINE("less_equal." #T, Truth, (T a, T b), a <= b) \
  DEFINE("equal." #T, Truth, (T a, T b), a == b)

#define ARITHMETIC(T)         \
  BINARY("add", T, a + b)     \
  BINARY("sub", T, a - b)     \
  BINARY("mul", T, (a * b))   \
  BINARY("min", T, min(a, b)) \
  BINARY("max", T, max(a, b)) \
  UNARY("neg", T, -a)

#define LOGIC(T)            \
  BINARY("and", T, (a & b)) \
  BINARY("or", T, a | b)    \
  BINARY("xor", T, a ^ b)

#define BITS(T)                   \
  LOGIC(T)                        \
  UNARY("not", T, ~a)             \
  BINARY("shift_left", T, a << b) \
  BINARY("shift_right", T, a >> b)

#define FLOAT_FUNCTIONS(T, Truth) \
  BINARY("div", T, a / b)         \
  UNARY("abs", T, abs(a))         \
  UNARY("floor", T, floor(a))     \
  UNARY("ceil", T, ceil(a))       \
  UNARY("round", T, round(a))     \
  UNARY("sqrt", T, sqrt(a))       \
  UNARY("exp", T, exp(a))         \
  UNARY("log", T, log(a))         \
  UNARY("tanh", T, tanh(a))       \
  UNARY("erf", T, erf(a))         \
  DEFINE("is_nan." #T, Truth, (T a), a != a)

// Numbers.

#define CAST(From, To) DEFINE("cast." #From "." #To, To, (From a), static_cast<To>(a))
#define NUMBER(T)                                                \
  ARITHMETIC(T)                                                  \
  COMPARISONS(T, bool)                                           \
  DEFINE("select." #T, T, (bool holds, T a, T b), holds ? a : b) \
  CAST(T, bool) CAST(T, int32) CAST(T, uint32) CAST(T, int64) CAST(T, uint64) CAST(T, float32) CAST(T, float64)

// A quotient and a remainder are for a divisor that is known to be neither 0 nor -1.
#define INTEGER(T, magnitude)  \
  NUMBER(T)                    \
  BITS(T)                      \
  UNARY("abs", T, magnitude)   \
  BINARY("div", T, div(a, b))  \
  BINARY("rem", T, rem(a, b))  \
  BINARY("quotient", T, a / b) \
  BINARY("remainder", T, a % b)

#define FLOAT(T)              \
  NUMBER(T)                   \
  FLOAT_FUNCTIONS(T, bool)    \
  BINARY("rem", T, rem(a, b)) \
  BINARY("pow", T, pow(a, b)) \
  UNARY("sin", T, sin(a))     \
  UNARY("cos", T, cos(a))     \
  UNARY("atan", T, atan(a))

#define BIT_CAST(From, To) DEFINE("bit_cast." #From "." #To, To, (From a), bit_cast<To>(a))
#define BIT_CASTS(A, B, C) BIT_CAST(A, B) BIT_CAST(A, C) BIT_CAST(B, A) BIT_CAST(B, C) BIT_CAST(C, A) BIT_CAST(C, B)

NUMBER(bool)
LOGIC(bool)
UNARY("not", bool, !a)
UNARY("abs", bool, a)
BINARY("div", bool, div<i32>(a, b))
BINARY("rem", bool, rem<i32>(a, b))
INTEGER(int32, abs(a))
INTEGER(uint32, a)
INTEGER(int64, abs(a))
INTEGER(uint64, a)
FLOAT(float32)
FLOAT(float64)
UNARY("sigmoid", float32, sigmoid(a))
UNARY("gelu", float32, gelu(a))
BIT_CASTS(int32, uint32, float32)
BIT_CASTS(int64, uint64, float64)

// Vectors. Their conditions are masks, whose negation is the number 1.

#define SELECT_LANES(T) \
  DEFINE("select." #T, T, (Ints mask, T a, T b), bit_cast<T>((bit_cast<Ints>(a) & mask) | (bit_cast<Ints>(b) & ~mask)))
#define CAST_LANES(From, To, value) DEFINE("cast." #From "." #To "x4", To##x4, (From a), convert<To>(value))
#define CASTS_OF_LANES(T, value) CAST_LANES(T, int32, value) CAST_LANES(T, uint32, value) CAST_LANES(T, float32, value)
#define VECTOR(T)      \
  ARITHMETIC(T)        \
  COMPARISONS(T, Ints) \
  SELECT_LANES(T)      \
  CASTS_OF_LANES(T, a) \
  DEFINE("cast." #T ".boolx4", Ints, (T a), a != T{})

// wasm shifts all lanes by one count, and otherwise goes lane by lane.
#define INTEGERS(T, magnitude)                                \
  VECTOR(T)                                                   \
  BITS(T)                                                     \
  UNARY("abs", T, magnitude)                                  \
  DEFINE("shift_left_all." #T, T, (T a, i32 bits), a << bits) \
  DEFINE("shift_right_all." #T, T, (T a, i32 bits), a >> bits)

LOGIC(boolx4)
UNARY("not", boolx4, ~a)
BINARY("equal", boolx4, a == b)
UNARY("neg", boolx4, a)
UNARY("abs", boolx4, a)
BINARY("sub", boolx4, a ^ b)
BINARY("min", boolx4, (a & b))
BINARY("max", boolx4, a | b)
SELECT_LANES(boolx4)
CASTS_OF_LANES(boolx4, -a)
INTEGERS(int32x4, abs(a))
INTEGERS(uint32x4, a)
VECTOR(float32x4)
FLOAT_FUNCTIONS(float32x4, Ints)
UNARY("sigmoid", float32x4, sigmoid(a))
UNARY("gelu", float32x4, gelu(a))
DEFINE("multiply_add.float32x4", Floats, (Floats a, Floats b, Floats c), multiply_add(a, b, c))
BIT_CASTS(int32x4, uint32x4, float32x4)

// From the bits that a load gives to the element's value, and back for a store.

DEFINE("widen.float16", float, (i32 bits), from_half(bits))
DEFINE("widen.float16x4", Floats, (Ints bits), from_half(bits))
DEFINE("widen.bfloat16", float, (u32 bits), bit_cast<float>(bits << 16))
DEFINE("widen.bfloat16x4", Floats, (Words bits), bit_cast<Floats>(bits << 16))
DEFINE("widen.int4", i32, (u32 byte, i32 at), nibble_of<i32>(byte, at))
DEFINE("widen.uint4", i32, (u32 byte, i32 at), nibble_of<u32>(byte, at))
DEFINE("widen.int4x4", Ints, (Words codes), nibbles_of<i32>(codes))
DEFINE("widen.uint4x4", Ints, (Words codes), nibbles_of<u32>(codes))

using Bytes = Vector<i8, 16>;
using Shorts = Vector<i16, 8>;
DEFINE("narrow.8", Bytes, (Bytes a), __builtin_shufflevector(a, a, 0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0))
DEFINE("narrow.16", Shorts, (Shorts a), __builtin_shufflevector(a, a, 0, 2, 4, 6, 0, 0, 0, 0))
