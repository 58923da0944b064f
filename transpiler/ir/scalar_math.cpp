#include "transpiler/ir/scalar_math.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "transpiler/ir/portable_math.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

std::int64_t divide(Op op, DType type, std::int64_t a, std::int64_t b) {
  const auto unsigned_a = static_cast<std::uint64_t>(a);
  const auto unsigned_b = static_cast<std::uint64_t>(b);
  if (b == 0) return 0;
  if (is_unsigned(type)) {
    return static_cast<std::int64_t>(op == Op::Div ? unsigned_a / unsigned_b : unsigned_a % unsigned_b);
  }
  // The lowest number over -1 would trap.
  if (b == -1) return op == Op::Div ? static_cast<std::int64_t>(0 - unsigned_a) : 0;
  return op == Op::Div ? a / b : a % b;
}

std::uint64_t apply_unwrapped(Op op, DType type, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a);
  const auto y = static_cast<std::uint64_t>(b);
  switch (op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::Div:
    case Op::Rem: return divide(op, type, a, b);
    case Op::Min: return compare_integers(Op::Less, type, b, a) ? y : x;
    case Op::Max: return compare_integers(Op::Less, type, a, b) ? y : x;
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::ShiftLeft: return x << (y & 63U);
    case Op::ShiftRight: return is_unsigned(type) ? x >> (y & 63U) : a >> (y & 63U);
    case Op::Not: return type == DType::Bool ? x ^ 1U : ~x;
    case Op::Neg: return 0 - x;
    case Op::Abs: return a < 0 && !is_unsigned(type) ? 0 - x : x;
    default: bug("not an integer operation");
  }
}

double apply_unrounded(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return std::fmod(a, b);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Pow: return portable::pow(a, b);
    case Op::Neg: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return portable::exp(a);
    case Op::Log: return portable::log(a);
    case Op::Sin: return portable::sin(a);
    case Op::Cos: return portable::cos(a);
    case Op::Atan: return portable::atan(a);
    case Op::Tanh: return portable::tanh(a);
    case Op::Erf: return portable::erf(a);
    default: bug("not a float operation");
  }
}

template <typename Number>
bool compare(Op op, Number a, Number b) {
  if (op == Op::Less) return a < b;
  return op == Op::LessEqual ? a <= b : a == b;
}

}  // namespace

double round_to(DType type, double value) {
  // The sign and the payload of a NaN that arithmetic makes depend on the processor.
  if (std::isnan(value)) return std::numeric_limits<double>::quiet_NaN();
  return type == DType::Float64 ? value : static_cast<float>(value);
}

std::int64_t wrap_to(DType type, std::int64_t value) {
  if (type == DType::Bool) return value != 0 ? 1 : 0;
  const int unused = 64 - bit_width(type);
  const std::uint64_t raised = static_cast<std::uint64_t>(value) << unused;
  return is_unsigned(type) ? static_cast<std::int64_t>(raised >> unused) : static_cast<std::int64_t>(raised) >> unused;
}

double apply_float(Op op, DType type, double a, double b) { return round_to(type, apply_unrounded(op, a, b)); }

std::int64_t apply_integer(Op op, DType type, std::int64_t a, std::int64_t b) {
  return wrap_to(type, static_cast<std::int64_t>(apply_unwrapped(op, type, a, b)));
}

bool compare_floats(Op op, double a, double b) { return compare(op, a, b); }

bool compare_integers(Op op, DType type, std::int64_t a, std::int64_t b) {
  if (type != DType::UInt64) return compare(op, a, b);
  return compare(op, static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b));
}

std::int64_t float_to_integer(DType to, double value) {
  if (to == DType::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  if (to == DType::UInt64 && value >= 0x1p63) {
    return value >= 0x1p64 ? -1 : static_cast<std::int64_t>(static_cast<std::uint64_t>(value));
  }
  if (value >= 0x1p63) return wrap_to(to, INT64_MAX);
  return wrap_to(to, static_cast<std::int64_t>(std::max(value, -0x1p63)));
}

double integer_to_float(DType from, DType to, std::int64_t value) {
  const auto convert = [to](auto number) -> double {
    return to == DType::Float64 ? static_cast<double>(number) : static_cast<float>(number);
  };
  return from == DType::UInt64 ? convert(static_cast<std::uint64_t>(value)) : convert(value);
}

std::int64_t bits_of_float(DType type, double value) {
  if (type == DType::Float64) return std::bit_cast<std::int64_t>(value);
  return std::bit_cast<std::int32_t>(static_cast<float>(value));
}

double float_from_bits(DType type, std::int64_t bits) {
  if (type == DType::Float64) return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<std::int32_t>(bits));
}

}  // namespace webkiln
