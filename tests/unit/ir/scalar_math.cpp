#include "transpiler/ir/scalar_math.h"

#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <cmath>
#include <limits>
#include <map>

namespace webkiln {
namespace {

using Catch::Matchers::WithinULP;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double apply(Op op, double a, double b = 0) { return apply_float(op, DType::Float64, a, b); }

/// The C library's. Its results are fixed for special values, and within a unit of the last place for others.
double in_c(Op op, double a, double b = 0) {
  switch (op) {
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Atan: return std::atan(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    default: return std::pow(a, b);
  }
}

bool agrees_with_c(Op op, double a, double b = 0) {
  const double ours = apply(op, a, b);
  const double theirs = in_c(op, a, b);
  if (std::isnan(theirs)) return std::isnan(ours);
  const bool is_special = theirs == 0 || std::isinf(theirs);
  const int allowed = op == Op::Erf ? 4 : 2;
  return std::signbit(ours) == std::signbit(theirs) && WithinULP(theirs, is_special ? 0 : allowed).match(ours);
}

constexpr std::array kFunctions = {Op::Exp, Op::Log, Op::Sin, Op::Cos, Op::Atan, Op::Tanh, Op::Erf, Op::Pow};

}  // namespace

TEST_CASE("functions are within two units of the last place of mpmath's values") {
  struct Case {
    Op op;
    double a;
    double b;
    double expected;
  };
  const std::vector<Case> cases = {
      {Op::Exp, 1, 0, 2.718281828459045},
      {Op::Exp, -0.3, 0, 0.7408182206817179},
      {Op::Exp, 709.7, 0, 1.6549840276802644e+308},
      {Op::Exp, -739.25, 0, 8.84e-322},
      {Op::Log, 10, 0, 2.302585092994046},
      {Op::Log, 0.9999999999, 0, -1.000000082790371e-10},
      {Op::Log, 5e-324, 0, -744.4400719213812},
      {Op::Log, 1.7e308, 0, 709.7268368932282},
      {Op::Sin, 1, 0, 0.8414709848078965},
      {Op::Sin, 3.141592653589793, 0, 1.2246467991473532e-16},
      {Op::Sin, 53.40707511102649, 0, -1.4708141202500005e-15},
      {Op::Sin, 1e22, 0, -0.8522008497671888},
      {Op::Sin, -1.7e308, 0, 0.5952560848632077},
      {Op::Cos, 1, 0, 0.5403023058681398},
      {Op::Cos, 1.5707963267948966, 0, 6.123233995736766e-17},
      {Op::Cos, 45.553093477052, 0, -6.189806365883577e-19},
      {Op::Cos, 1e22, 0, 0.523214785395139},
      {Op::Atan, 0.5, 0, 0.4636476090008061},
      {Op::Atan, -3, 0, -1.2490457723982544},
      {Op::Atan, 1e-300, 0, 1e-300},
      {Op::Tanh, 1e-9, 0, 1e-09},
      {Op::Tanh, -0.65, 0, -0.5716699660851172},
      {Op::Tanh, 19, 0, 0.9999999999999999},
      {Op::Erf, 1e-300, 0, 1.1283791670955126e-300},
      {Op::Erf, 0.5, 0, 0.5204998778130465},
      {Op::Erf, -2.2, 0, -0.9981371537020182},
      {Op::Erf, 5.5, 0, 0.9999999999999927},
      {Op::Pow, 10000, -0.34375, 0.042169650342858224},
      {Op::Pow, 1.00993, 68988.7, 1.120350804592187e+296},
      {Op::Pow, 1.40502, 1967.02, 3.12207686642205e+290},
      {Op::Pow, 1.0000000000000002, 1e15, 1.2486270715390861},
      {Op::Pow, 5e-324, 0.3, 1.018908996936868e-97},
      {Op::Pow, -1.1, 301, -2878712095807.31},
      {Op::Pow, 0.3, 600, 1.873927704e-314},
  };
  for (const auto& [op, a, b, expected] : cases) {
    CAPTURE(op, a, b);
    CHECK_THAT(apply(op, a, b), WithinULP(expected, 2));
  }
}

TEST_CASE("functions agree with the C library's at every magnitude") {
  for (const Op op : kFunctions) {
    for (int step = -3000; step <= 3000; ++step) {
      for (const double a : {step * 0.00237, step * 0.2491, std::ldexp(std::sin(step), step / 3)}) {
        const double b = std::cos(step) * 40;
        CAPTURE(op, a, b);
        REQUIRE(agrees_with_c(op, a, b));
      }
    }
  }
}

TEST_CASE("zeros, infinities, NaNs and the ends of the range give what C prescribes") {
  std::vector<double> values;
  for (const double size : {0.0, 5e-324, 0.5, 1.0, 2.0, 3.0, 1074.0, 1e19, 1.7976931348623157e308, kInfinity, kNan}) {
    values.insert(values.end(), {size, -size});
  }
  for (const Op op : kFunctions) {
    for (const double a : values) {
      for (const double b : values) {
        CAPTURE(op, a, b);
        REQUIRE(agrees_with_c(op, a, b));
      }
    }
  }
}

TEST_CASE("a result that a double can hold is exact") {
  for (std::int64_t base = -200; base <= 200; ++base) {
    std::int64_t power = 1;
    for (int exponent = 0; exponent < 60 && std::abs(power) < std::int64_t{1} << 53; ++exponent, power *= base) {
      CAPTURE(base, exponent);
      REQUIRE(apply(Op::Pow, base, exponent) == power);
      REQUIRE(apply(Op::Pow, base * base * base * base, exponent / 4.0) == std::abs(power));
    }
  }
  for (int exponent = -1074; exponent < 1024; ++exponent)
    REQUIRE(apply(Op::Pow, 2, exponent) == std::ldexp(1, exponent));
  CHECK(apply(Op::Pow, 10, 22) == 1e22);
  CHECK(apply(Op::Pow, 10, -3) == 0.001);
  CHECK(apply(Op::Exp, 0) == 1);
  CHECK(apply(Op::Log, 1) == 0);
  CHECK(apply(Op::Cos, 0) == 1);
}

TEST_CASE("every NaN that arithmetic makes has the same bits") {
  const auto marked = std::bit_cast<double>(0xFFF8'1234'0000'0000);
  for (const double nan : {apply(Op::Div, 0, 0), apply(Op::Sub, kInfinity, kInfinity), apply(Op::Sqrt, -1),
                           apply(Op::Rem, 1, 0), apply(Op::Log, -1), apply(Op::Add, marked, 1)}) {
    CHECK(bits_of_float(DType::Float64, nan) == 0x7FF8'0000'0000'0000);
    CHECK(bits_of_float(DType::Float32, nan) == 0x7FC0'0000);
  }
}

}  // namespace webkiln
