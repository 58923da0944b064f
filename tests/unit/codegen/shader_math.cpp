// Evaluates the shaders' arithmetic as a compiler with fast math may, and compares it with the C library's.
#include "codegen/gpu/shader_math.h"

#include <algorithm>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

Expr input(int id) { return load(Value{id}, DType::Float32, {}); }

/// The terms of a sum, or the factors of a product, however they were grouped.
void gather(const Expr& expr, Op op, bool is_negated, std::vector<Expr>& parts) {
  const bool subtracts = op == Op::Add && expr.op() == Op::Sub;
  if (expr.op() != op && !subtracts) return parts.push_back(is_negated ? -expr : expr);
  gather(expr.operand(0), op, is_negated, parts);
  gather(expr.operand(1), op, is_negated != subtracts, parts);
}

/// Shuffles each float sum and product, and divides by way of a reciprocal that is up to two places off.
Expr with_fast_math(const Expr& root, std::mt19937& random) {
  return rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.type() != DType::Float32) return std::nullopt;
    if (expr.op() == Op::Div) {
      const double error = (static_cast<int>(random() % 5) - 2) * 0x1p-23;
      return expr.operand(0) * ((1 + error) / expr.operand(1));
    }
    const Op op = expr.op() == Op::Sub ? Op::Add : expr.op();
    if (op != Op::Add && op != Op::Mul) return std::nullopt;
    std::vector<Expr> parts;
    gather(expr, op, false, parts);
    std::ranges::shuffle(parts, random);
    Expr total = parts.back();
    for (parts.pop_back(); !parts.empty(); parts.pop_back()) total = binary(op, parts.back(), total);
    return total;
  });
}

/// Expressions fold as they are built, in float32.
float evaluate(const Expr& root, float a, float b) {
  const Expr folded = rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() != Op::Load) return std::nullopt;
    return float_constant(DType::Float32, expr->source.id == 0 ? a : b);
  });
  // Only the bits of a NaN are left unfolded.
  return static_cast<float>(constant_value(folded).value_or(kNaN));
}

Expr compiled(const Expr& operation, unsigned seed) {
  std::mt19937 random(seed);
  return with_fast_math(with_portable_math(operation).value(), random);
}

/// Of either sign, with any significand, and an exponent in the range.
std::vector<float> floats(int lowest_exponent, int highest_exponent, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<float> values(300);
  for (float& value : values) {
    const auto exponent = 127 + lowest_exponent + random() % (highest_exponent - lowest_exponent + 1);
    value = std::bit_cast<float>(static_cast<std::uint32_t>((random() & 0x807fffffU) | exponent << 23U));
  }
  return values;
}

bool is_same(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace

TEST_CASE("the simulated compiler breaks a sum that counts on its order") {
  const Expr lost_in_adding = input(0) + input(1) - input(0) - input(1);
  REQUIRE(evaluate(lost_in_adding, 1e8F, 1) == -1);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  int broken = 0;
  for (int i = 0; i < 8; ++i) broken += evaluate(with_fast_math(lost_in_adding, random), 1e8F, 1) != -1 ? 1 : 0;
  REQUIRE(broken > 0);
}

TEST_CASE("a quotient is rounded as IEEE 754 rounds it, under fast math") {
  const unsigned seed = GENERATE(1, 2, 3, 4, 5, 6);
  const Expr quotient = compiled(input(0) / input(1), seed);
  const std::vector<float> large = floats(-40, 126, seed);
  const std::vector<float> small = floats(0, 80, seed + 100);
  for (std::size_t i = 0; i < large.size(); ++i) {
    // Neighbours give quotients on both sides of a power of two.
    for (const float b : {small[i], std::nextafter(large[i], 0.0F), std::nextafter(large[i], large[i] * 2)}) {
      CAPTURE(seed, large[i], b);
      REQUIRE(evaluate(quotient, large[i], b) == large[i] / b);
    }
  }
}

TEST_CASE("a remainder is exact for a quotient of any size, under fast math") {
  const unsigned seed = GENERATE(1, 2, 3, 4, 5, 6);
  const Expr rest = compiled(input(0) % input(1), seed);
  const std::vector<float> dividends = floats(-10, seed % 2 == 0 ? 127 : 30, seed);
  const std::vector<float> divisors = floats(seed % 2 == 0 ? -100 : -10, 10, seed + 100);
  for (std::size_t i = 0; i < dividends.size(); ++i) {
    CAPTURE(seed, dividends[i], divisors[i]);
    REQUIRE(evaluate(rest, dividends[i], divisors[i]) == std::fmod(dividends[i], divisors[i]));
  }
  for (const float a : {0.0F, 6.0F, -7.5F, 1e30F, kInfinity, kNaN}) {
    for (const float b : {0.0F, 2.0F, -6.0F, kInfinity, kNaN}) {
      CAPTURE(a, b);
      REQUIRE(is_same(evaluate(rest, a, b), std::fmod(a, b)));
    }
  }
}

TEST_CASE("sine and cosine keep six digits for an angle of any size, under fast math") {
  const unsigned seed = GENERATE(1, 2, 3, 4, 5, 6);
  const Expr sine = compiled(sin(input(0)), seed);
  const Expr cosine = compiled(cos(input(0)), seed);
  std::vector<float> angles = floats(-10, seed % 2 == 0 ? 127 : 20, seed);
  for (int quarters = 0; quarters < 50; ++quarters)
    angles.push_back(static_cast<float>(quarters * std::numbers::pi / 2));
  for (const float angle : angles) {
    CAPTURE(seed, angle);
    const double exact = angle;
    REQUIRE(std::abs(evaluate(sine, angle, 0) - std::sin(exact)) <= 1e-6 * std::abs(std::sin(exact)));
    REQUIRE(std::abs(evaluate(cosine, angle, 0) - std::cos(exact)) <= 1e-6 * std::abs(std::cos(exact)));
  }
  REQUIRE(std::isnan(evaluate(sine, kInfinity, 0)));
  REQUIRE(std::isnan(evaluate(cosine, kNaN, 0)));
}

}  // namespace webkiln
