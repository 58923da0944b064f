#include "passes/fusion/narrow_attention.h"

#include <catch2/catch_test_macros.hpp>
#include <limits>

#include "transpiler/ir/attention.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/verify.h"

namespace webkiln {
namespace {

/// Six heads in two groups, with five queries that are the last of nine keys.
struct Heads {
  Graph graph;
  Dim head = Dim::axis(kBatchAxis, 6);
  Dim query = Dim::axis(kRowAxis, 5);
  Dim key = Dim::axis(kColumnAxis, 9);
  Expr hidden = lowest(DType::Float32);

  Value input(DType type, const Shape& shape) {
    graph.inputs.push_back({"x" + std::to_string(graph.inputs.size()), type});
    return graph.body.parameters.emplace_back(graph.new_value(type, shape));
  }

  Expr stored_mask(const std::function<Expr(const Dim& query, const Dim& key)>& is_seen) {
    const Value mask = graph.new_value(DType::Float32, {5, 9});
    const Index at = axes_of({5, 9});
    const double least = std::numeric_limits<float>::lowest();
    graph.body.nodes.push_back({Map{select(is_seen(at[0], at[1]), 0.0, least)}, {}, {mask}, {}});
    return graph.load(mask, Index{query, key});
  }

  void attend(const Expr& score) {
    const Matrices own{.offset = head * 20, .row_stride = 4};
    const Matrices shared{.offset = floor_div(head, 3) * 36, .row_stride = 4};
    const Value keys = input(DType::Float32, {2, 9, 4});
    const Attention attention{.batches = 6,
                              .queries = 5,
                              .keys = 9,
                              .depth = 4,
                              .value_depth = 4,
                              .query = own,
                              .key = shared,
                              .value = shared,
                              .output = own,
                              .score = score};
    graph.body.nodes.push_back(
        {attention, {input(DType::Float32, {6, 5, 4}), keys, keys}, {graph.new_value(DType::Float32, {6, 5, 4})}, {}});
  }

  Attention narrowed(const Expr& score) {
    attend(score);
    narrow_attention(graph);
    verify(graph);
    return *graph.body.nodes.back().as<Attention>();
  }
};

double at_query(const Expr& bound, int query) { return constant_value(at_indices(bound, {0, query})).value(); }

}  // namespace

TEST_CASE_METHOD(Heads, "comparisons of positions become the range of keys, and leave the score") {
  const Attention attention = narrowed(select(within(query + 4 - key, 3), accumulator(), hidden));
  CHECK(attention.group == 3);
  CHECK(same(attention.score, accumulator()));
  const SeenKeys seen = seen_keys(attention);
  CHECK(at_query(seen.first, 0) == 2);
  CHECK(at_query(seen.end, 0) == 5);
  CHECK(at_query(seen.first, 4) == 6);
  CHECK(at_query(seen.end, 4) == 9);
}

TEST_CASE_METHOD(Heads, "a condition that is no range stays in the score") {
  const Expr is_real = graph.load(input(DType::Bool, {9}), Index{key});
  const Attention attention = narrowed(select(less_equal(key, query) & is_real, accumulator(), hidden));
  CHECK(same(attention.score, select(is_real, accumulator(), hidden)));
  CHECK(at_query(seen_keys(attention).end, 2) == 3);
}

TEST_CASE_METHOD(Heads, "layers share one scan of a stored causal mask") {
  const Expr score = accumulator() + stored_mask([](const Dim& q, const Dim& k) { return less_equal(k, q + 4); });
  attend(score);
  CHECK(narrowed(score).end_key);
  CHECK(graph.body.nodes.size() == 4);
}

TEST_CASE_METHOD(Heads, "no key is skipped for a mask that may let it through, or that is the same for all queries") {
  const Expr causal = stored_mask([](const Dim& q, const Dim& k) { return less_equal(k, q + 4); });
  CHECK(!narrowed(accumulator() * causal + causal).end_key);
  CHECK(!narrowed(select(less_equal(key, query), accumulator(), -10000.0)).end_key);
  CHECK(!narrowed(accumulator() + stored_mask([](const Dim&, const Dim& k) { return less(k, 7); })).end_key);
}

}  // namespace webkiln
