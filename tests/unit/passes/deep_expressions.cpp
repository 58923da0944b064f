#include <catch2/catch_test_macros.hpp>

#include "transpiler/ir/expr_walk.h"

// Not among the IR's own tests, whose colliding hashes would make this many nodes slow.

namespace webkiln {

TEST_CASE("an expression far deeper than the stack is walked, rewritten, compared and freed") {
  constexpr int kDepth = 150000;
  const auto chain = [](const Dim& position) {
    Expr x = load(Value{0}, DType::Float32, {position});
    for (int i = 0; i < kDepth; ++i) x = tanh(x);
    return x;
  };
  const std::size_t before = live_expr_count();
  {
    const Expr deep = chain(Dim::axis(0, 4));
    CHECK(node_count(deep) == kDepth + 2);
    CHECK(same(with_axis(deep, 0, 1), chain(1)));
  }
  CHECK(live_expr_count() == before);
}

}  // namespace webkiln
