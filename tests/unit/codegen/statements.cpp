// What lowering makes of Exprs, and what the verifier refuses.

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "codegen/statements/function_builder.h"
#include "codegen/statements/verify.h"

namespace webkiln::code {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr Features kVectors = {.lanes = 4,
                               .vectorizes_reductions = true,
                               .has_vector_form = [](Op op, DType) { return op != Op::Sin; },
                               .loads_vector = [](DType, int, bool) { return true; }};

struct Lowered {
  Graph graph;
  Value x = graph.new_value(DType::Float32, {1024});
  KernelWriter writer{graph, graph.new_value(DType::Float32, {1024})};
  FunctionBuilder f{kVectors, writer};

  [[nodiscard]] Expr element(const Dim& at) const { return load(x, DType::Float32, {at}); }
  void keep(const Formula& value) { f.store(f.output(DType::Float32), literal(0), value); }
  Block finish() { return f.finish("f").body; }
};

int count(const Block& block, const std::function<bool(const Formula&)>& matches) {
  int found = 0;
  for_each_formula(block, [&](const Formula& formula) { found += matches(formula) ? 1 : 0; });
  return found;
}

int count(const Block& block, Op op, int lanes = 1) {
  return count(block, [&](const Formula& formula) { return formula.is(op) && formula.type.lanes == lanes; });
}

int loads(const Block& block, int lanes = 1) {
  return count(block,
               [&](const Formula& formula) { return formula.as<Load>() != nullptr && formula.type.lanes == lanes; });
}

template <typename Form>
std::vector<Form> all(const Block& block) {
  std::vector<Form> found;
  for_each_statement(block, [&](const Statement& statement) {
    if (const Form* form = statement.as<Form>()) found.push_back(*form);
  });
  return found;
}

}  // namespace

TEST_CASE("each part of an Expr is computed once, in the outermost loop that has its variables") {
  Lowered it;
  it.f.loop(literal(0), literal(8), 8, [&](const Dim& row) {
    it.f.loop(literal(0), literal(8), 8, [&](const Dim& column) {
      const Expr shared = exp(it.element(row)) + it.element(column);
      it.keep(it.f.scalar(shared * shared - sqrt(it.element(0))));
    });
  });
  const Block body = it.finish();
  const std::vector<Loop> loops = all<Loop>(body);
  REQUIRE(loops.size() == 2);
  CHECK(count(body, Op::Sqrt) == 1);
  CHECK(count(loops[0].body, Op::Sqrt) == 0);
  CHECK(count(loops[0].body, Op::Exp) == 1);
  CHECK(count(loops[1].body, Op::Exp) == 0);
  CHECK(count(body, Op::Add) == 1);
  CHECK(loads(loops[1].body) == 1);
}

TEST_CASE("a load that a Branch guards does not leave its If, though it could leave the loop") {
  Lowered it;
  const Dim far = it.f.index_argument("far", 4096);
  it.f.loop(literal(0), literal(8), 8,
            [&](const Dim& at) { it.keep(it.f.scalar(branch(less(at + far, 1024), it.element(far), 0.0))); });
  const Block body = it.finish();
  const std::vector<If> choices = all<If>(body);
  REQUIRE(choices.size() == 1);
  CHECK(loads(choices[0].then) == 1);
  CHECK(loads(body) == 1);
}

TEST_CASE("consecutive elements are one vector load, and any others a load for each lane") {
  Lowered it;
  const Dim quad = it.f.index_argument("quad", 8);
  const auto aligned_loads = [](const Block& block) {
    return count(
        block, [](const Formula& formula) { return formula.as<Load>() != nullptr && formula.as<Load>()->is_aligned; });
  };
  it.keep(it.f.vector(it.element(quad * 4 + it.f.lane()) + it.element(quad * 4 + 1 + it.f.lane()) +
                      it.element(quad * 8 + it.f.lane() * 2)));
  const Block body = it.finish();
  CHECK(loads(body, 4) == 2);
  CHECK(aligned_loads(body) == 1);
  CHECK(loads(body) == 4);
  CHECK(count(body, Op::Add, 4) == 2);
}

TEST_CASE("an operation without a vector form is applied to each lane, between vector ones") {
  Lowered it;
  it.keep(it.f.vector(exp(sin(it.element(it.f.lane())))));
  const Block body = it.finish();
  CHECK(loads(body, 4) == 1);
  CHECK(count(body, Op::Sin) == 4);
  CHECK(count(body, Op::Exp, 4) == 1);
}

TEST_CASE("a sum of 11 elements takes two vectors, and then three numbers") {
  Lowered it;
  const Dim k = Dim::axis(0, 11);
  it.keep(it.f.scalar(reduce(Op::Add, k, it.element(k), 11)));
  const std::vector<Loop> loops = all<Loop>(it.finish());
  const auto range_of = [](const Loop& loop) {
    return std::vector{integer_of(*loop.begin.as<Literal>()), integer_of(*loop.end.as<Literal>())};
  };
  REQUIRE(loops.size() == 2);
  CHECK(range_of(loops[0]) == std::vector<std::int64_t>{0, 2});
  CHECK(loads(loops[0].body, 4) == 1);
  CHECK(range_of(loops[1]) == std::vector<std::int64_t>{8, 11});
  CHECK(loads(loops[1].body) == 1);
}

TEST_CASE("the verifier refuses a variable outside its definition") {
  Lowered it;
  FunctionBuilder& f = it.f;
  SECTION("after its block") {
    std::optional<Formula> inner;
    f.when(truth(true), [&] { inner = f.let(literal(1.0), "stray"); });
    it.keep(*inner);
  }
  SECTION("from another function") {
    FunctionBuilder other(kVectors, it.writer);
    f.argument("stray", kFloat);
    it.keep(other.argument("stray", kFloat));
  }
  SECTION("before its Let") {
    it.keep({kFloat, Variable{7, "stray"}});
    f.add({Let{{7, "stray"}, literal(1.0)}});
  }
  CHECK_THROWS_WITH(it.finish(), ContainsSubstring("stray is used where it is not defined"));
}

TEST_CASE("the verifier refuses statements whose types disagree") {
  const auto refusal = [](const std::function<void(Lowered&)>& build) -> std::string {
    Lowered it;
    build(it);
    try {
      it.finish();
    } catch (const std::exception& error) {
      return error.what();
    }
    return "";
  };
  const Formula one = literal(1.0);
  const auto let = [&](const Formula& value) { return refusal([&](Lowered& it) { it.f.let(value); }); };
  CHECK(let(operation(Op::Add, {one, one})).empty());
  for (const Formula& wrong :
       {operation(Op::Add, {one, literal(1)}), operation(Op::Add, {one, splat(one, 4)}), operation(Op::Xor, {one, one}),
        operation(Op::Select, {one, one, one}), splat(literal(integer_constant(DType::Int64, 1)), 4),
        lane_of(one, literal(0)), load_from(null(read_only(DType::Int8)), literal(0), kFloat)}) {
    CHECK_THAT(let(wrong), ContainsSubstring("wrong type"));
  }
  CHECK_THAT(refusal([&](Lowered& it) { it.keep(literal(1)); }), ContainsSubstring("not of its array's type"));
  CHECK_THAT(refusal([&](Lowered& it) { it.f.store(it.writer.operand(it.x), literal(0), one); }),
             ContainsSubstring("only for reading"));
  CHECK_THAT(refusal([&](Lowered& it) { it.f.accumulate(Op::Add, it.f.let(one), one); }),
             ContainsSubstring("not mutable"));
  CHECK_THAT(refusal([&](Lowered& it) { it.f.add({Assign{it.f.let_mutable(one), literal(1)}}); }),
             ContainsSubstring("assigned another type"));
  CHECK_THAT(refusal([&](Lowered& it) { it.f.when(splat(truth(true), 4), [] {}); }), ContainsSubstring("not one Bool"));
  CHECK_THAT(refusal([&](Lowered& it) { it.f.when(truth(true), [&] { it.f.return_value(one); }); }),
             ContainsSubstring("without its result"));
}

TEST_CASE("the verifier refuses a buffer, a parameter or a callback that a kernel lacks") {
  const auto passing = [](const Formula& argument) {
    KernelBody kernel{.inputs = {DType::Float32}, .parameter_count = 1, .callbacks = {{.name = "epilogue"}}};
    kernel.entry.body.push_back({Invoke{call("run", kNothing, {argument})}});
    verify_references(kernel);
  };
  CHECK_NOTHROW(passing({read_only(DType::Float32), Buffer{0}}));
  CHECK_NOTHROW(passing({kInt, Parameter{0}}));
  CHECK_NOTHROW(passing({kCallback, Callback{"epilogue"}}));
  CHECK_THROWS_WITH(passing({read_only(DType::Float32), Buffer{1}}), ContainsSubstring("buffer that it lacks"));
  CHECK_THROWS_WITH(passing({read_only(DType::Int8), Buffer{0}}), ContainsSubstring("buffer as another type"));
  CHECK_THROWS_WITH(passing({kInt, Parameter{1}}), ContainsSubstring("parameter that it lacks"));
  CHECK_THROWS_WITH(passing({kCallback, Callback{"decode"}}), ContainsSubstring("callback that it lacks"));
}

}  // namespace webkiln::code
