#include "transpiler/ir/ranges.h"

#include <algorithm>
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <random>

#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/print.h"

namespace webkiln {
namespace {

constexpr std::array kTypes = {DType::Int8, DType::UInt8, DType::Int32, DType::UInt32, DType::Int64};
constexpr std::array<std::int64_t, 9> kEdges = {0, 1, -1, 7, -128, 255, INT32_MAX, INT32_MIN, std::int64_t{1} << 40};

/// Makes expressions of two Int64 loads.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  template <typename Items>
  auto pick(const Items& items) {
    return items[random_() % items.size()];
  }

  Expr expression(DType type, int depth) {
    if (depth == 0) {
      return random_() % 3 == 0 ? integer_constant(type, pick(kEdges))
                                : cast(type, load(Value{static_cast<int>(random_() % 2)}, DType::Int64, {}));
    }
    const auto operand = [&] { return expression(type, depth - 1); };
    switch (random_() % 8) {
      case 0: return cast(type, expression(pick(kTypes), depth - 1));
      case 1: return unary(pick(std::array{Op::Neg, Op::Abs, Op::Not}), operand());
      case 2: return select(comparison(type, depth) & ~comparison(type, depth), operand(), operand());
      default:
        return binary(pick(std::array{Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min, Op::Max, Op::And}),
                      operand(), operand());
    }
  }

 private:
  Expr comparison(DType type, int depth) {
    const Op op = pick(std::array{Op::Less, Op::LessEqual, Op::Equal});
    return binary(op, expression(type, depth - 1), expression(type, 0));
  }

  std::mt19937 random_;
};

/// Int32 constants fold as Dims, which do not wrap, so each step is wrapped here.
double value_at(const Expr& root, const std::array<std::int64_t, 2>& loaded) {
  const Expr folded = rewrite(root, [&](const Expr& expr) -> std::optional<Expr> {
    if (expr.op() == Op::Load) return integer_constant(DType::Int64, loaded.at(expr->source.id));
    if (expr.op() == Op::Index) return integer_constant(DType::Int32, expr->dim.constant());
    return std::nullopt;
  });
  return constant_value(folded).value_or(std::numeric_limits<double>::quiet_NaN());
}

}  // namespace

TEST_CASE("a range holds every value that its expression takes") {
  int tighter_than_type = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    Generator generator(seed);
    const Expr expr = generator.expression(generator.pick(kTypes), 3);
    const auto [low, high] = std::minmax({generator.pick(kEdges), generator.pick(kEdges)});
    const Range loaded{.low = static_cast<double>(low), .high = static_cast<double>(high)};
    const Range range = range_of(expr, [&](Value) { return loaded; });
    tighter_than_type += range_of(expr.type()).lies_in(range) ? 0 : 1;
    INFO(to_string(expr) << " of loads from " << low << " to " << high);
    for (const std::int64_t first : {low, high, low + (high - low) / 2}) {
      for (const std::int64_t second : {low, high, std::clamp<std::int64_t>(0, low, high)}) {
        const double value = value_at(expr, {first, second});
        REQUIRE(Range{.low = value, .high = value}.lies_in(range));
      }
    }
  }
  CHECK(tighter_than_type > 1000);
}

TEST_CASE("a sum of flags is at most their count") {
  const Dim axis = Dim::axis(kMaxRank, 100);
  const Expr count = reduce(Op::Add, axis, cast(DType::Int64, load(Value{0}, DType::Bool, {axis})), 100);
  const Range range = range_of(count, [](Value) { return range_of(DType::Bool); });
  CHECK(range.low == 0);
  CHECK(range.high == 100);
}

}  // namespace webkiln
