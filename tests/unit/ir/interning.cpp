#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <ranges>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/hashing.h"
#include "transpiler/ir/print.h"

namespace webkiln {
namespace {

int& hashes_taken() {
  static int count = 0;
  return count;
}

Expr element(int source, const Dim& index) { return load(Value{source}, DType::Float32, {index}); }

/// Each differs from the first in one field.
std::vector<Expr> near_misses() {
  const Dim k = Dim::axis(32, 10);
  const Expr x = element(0, k);
  return {x,
          element(1, k),
          element(0, k + 1),
          element(0, Dim::axis(33, 10)),
          element(0, Dim::axis(32, 11)),
          element(0, Dim::symbol(32, "k")),
          element(0, floor_div(k, 2)),
          element(0, floor_div(k, 3)),
          load(Value{0}, DType::Float64, {k}),
          load(Value{0}, DType::Float32, {k, k}),
          x + 1,
          x - 1,
          1 - x,
          x + 2,
          reduce(Op::Add, k, x, 10),
          reduce(Op::Max, k, x, 10),
          reduce(Op::Max, k, x, 9),
          float_constant(DType::Float32, 0.0),
          float_constant(DType::Float32, -0.0),
          float_constant(DType::Float32, std::nan("")),
          integer_constant(DType::Int64, 1),
          integer_constant(DType::Int64, (std::int64_t{1} << 32) + 1)};
}

}  // namespace

/// The linker takes this in place of the library's, so every test of the IR runs with hashes that all collide.
std::uint32_t finish_hash(std::uint64_t /*folded*/) {
  ++hashes_taken();
  return 0;
}

TEST_CASE("expressions whose hashes collide are equal only if their structures are") {
  const int before = hashes_taken();
  const std::vector<Expr> first = near_misses();
  const std::vector<Expr> again = near_misses();
  REQUIRE(hashes_taken() > before);
  ExprMap<std::size_t> positions;
  for (std::size_t i = 0; i < first.size(); ++i) positions.emplace(first[i], i);
  for (std::size_t i = 0; i < first.size(); ++i) {
    CAPTURE(to_string(first[i]));
    CHECK(positions.at(again[i]) == i);
    for (std::size_t j = 0; j < first.size(); ++j) CHECK(same(first[i], again[j]) == (i == j));
  }
}

TEST_CASE("a node is stored once, and only while something holds it") {
  const auto live = [] { return std::pair(live_expr_count(), live_atom_count()); };
  const auto before = live();
  {
    const std::vector<Expr> first = near_misses();
    const auto with_one_copy = live();
    CHECK(with_one_copy.first > before.first);
    CHECK(with_one_copy.second > before.second);
    const std::vector<Expr> again = near_misses();
    CHECK(live() == with_one_copy);
  }
  CHECK(live() == before);
}

TEST_CASE("nodes are still found after the table has grown") {
  std::vector<Expr> held;
  for (int i = 0; i < 2500; ++i) held.emplace_back(i);
  CHECK(std::ranges::all_of(std::views::iota(0, 2500), [&](int i) { return same(held[i], i); }));
}

TEST_CASE("terms are ordered by structure, whichever was made first and whatever the symbols are called") {
  const auto sum_of = [](const std::string& first, const std::string& second, bool backwards) {
    const Dim a = Dim::symbol(0, first);
    const Dim b = Dim::symbol(1, second);
    std::vector<std::pair<Dim, int>> quotients = {{b, 2}, {a, 5}, {a + b, 3}, {a, 3}, {min(a, 9), 2}, {min(a, 7), 2}};
    if (backwards) std::ranges::reverse(quotients);
    Dim sum;
    for (const auto& [dividend, divisor] : quotients) sum = sum + floor_div(dividend, divisor);
    return to_string(sum + b + a + b * a);
  };
  for (const bool backwards : {false, true}) {
    CHECK(sum_of("x", "y", backwards) ==
          "x*y + x + y + floor_div(x, 3) + floor_div(x, 5) + floor_div(y, 2) + floor_div(min(x, 7), 2) + "
          "floor_div(min(x, 9), 2) + floor_div(x + y, 3)");
    CHECK(sum_of("y", "x", backwards) ==
          "y*x + y + x + floor_div(y, 3) + floor_div(y, 5) + floor_div(x, 2) + floor_div(min(y, 7), 2) + "
          "floor_div(min(y, 9), 2) + floor_div(y + x, 3)");
  }
}

TEST_CASE("symbols of two models keep their own names, ranges and typical values") {
  const auto half = [](const Dim& symbol) { return element(0, floor_div(symbol, 2)); };
  const Expr first = half(Dim::symbol(0, "batch", {.low = 0, .high = 8}, 4));
  CHECK(to_string(half(Dim::symbol(0, "length", {.low = 0, .high = 8}, 4))) == "%0[floor_div(length, 2)]");
  CHECK(bounds(half(Dim::symbol(0, "batch", {.low = 0, .high = 100}, 4)).operand(0)->dim).high == 50);
  CHECK(bounds(half(Dim::symbol(0, "batch", {.low = 2, .high = 8}, 4)).operand(0)->dim).low == 1);
  CHECK(estimate(half(Dim::symbol(0, "batch", {.low = 0, .high = 8}, 6)).operand(0)->dim) == 3);
  CHECK(to_string(first) == "%0[floor_div(batch, 2)]");
  CHECK(estimate(first.operand(0)->dim) == 2);
}

TEST_CASE("a symbol equals itself under a narrower range, which each use remembers") {
  const Dim unchecked = Dim::symbol(0, "count", {});
  const Dim checked = Dim::symbol(0, "count", {.low = 1});
  CHECK(floor_div(unchecked, 3) == floor_div(checked, 3));
  CHECK(same(exp(element(0, unchecked)), exp(element(0, checked))));
  CHECK(provably_less(0, checked));
  CHECK_FALSE(provably_less(0, unchecked));
}

TEST_CASE("an untyped number stays untyped beside the Float32 that equals it") {
  const Expr typed = float_constant(DType::Float32, 0.5);
  const Expr wide = load(Value{0}, DType::Float64, {});
  CHECK((wide * 0.5).type() == DType::Float64);
  CHECK_FALSE(typed->literal);
}

TEST_CASE("comparing takes no longer for sharing") {
  // As trees, these would have 2^200 leaves.
  const auto doubled = [](int source) {
    Expr x = element(source, 0);
    for (int i = 0; i < 200; ++i) x = x * x;
    return x;
  };
  CHECK(same(doubled(0), doubled(0)));
  CHECK_FALSE(same(doubled(0), doubled(1)));
}

}  // namespace webkiln
