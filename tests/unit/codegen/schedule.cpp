#include "codegen/schedule.h"

#include <catch2/catch_test_macros.hpp>

#include "codegen/js/js_target.h"
#include "codegen/webgl/webgl_target.h"
#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The steps in short, without their allocations.
std::string outline(const Program& program, const std::vector<Step>& steps) {
  std::vector<std::string> words;
  for (const Step& step : steps) {
    if (const auto* dispatch = step.as<DispatchStep>()) words.emplace_back(dispatch->is_host ? "host" : "kernel");
    if (step.as<CheckStep>() != nullptr) words.emplace_back("check");
    if (step.as<ReadStep>() != nullptr) words.emplace_back("read");
    if (const auto* guard = step.as<GuardStep>()) words.emplace_back(guard->is_deferred ? "deferred-guard" : "guard");
    if (const auto* loop = step.as<WhileStep>()) words.push_back("while(" + outline(program, loop->body) + ")");
    const auto* copy = step.as<CopyStep>();
    if (copy == nullptr) continue;
    const bool from_host = program.buffers[copy->from].is_host;
    if (from_host != program.buffers[copy->to].is_host) words.emplace_back(from_host ? "upload" : "download");
  }
  return join(words, " ");
}

struct Model {
  Graph graph;
  Builder b{graph};
  Dim length = graph.new_symbol("length");

  Value input(DType type, const Shape& shape) { return b.input({.name = "in", .dtype = type}, shape); }
  Value negated(Value x) {
    return elementwise(b, x, [](const Expr& element) { return -element; });
  }
  Program scheduled(Value output, bool on_gpu) {
    b.output({.name = "out", .dtype = b.type(output)}, output);
    const auto host = make_js_target(Backend::Js);
    return schedule(graph, on_gpu ? *make_webgl_target() : *host, *host);
  }
  std::string steps(Value output, bool on_gpu) {
    const Program program = scheduled(output, on_gpu);
    return outline(program, program.steps);
  }
};

}  // namespace

TEST_CASE_METHOD(Model, "what a GPU refuses runs on the host, with one transfer each way") {
  const Value x = negated(input(DType::Float32, {length}));
  const Value wide = elementwise(b, Op::Add, convert(b, x, DType::Float64), convert(b, x, DType::Float64));
  CHECK(steps(negated(convert(b, wide, DType::Float32)), true) == "kernel download host host host host upload kernel");
}

TEST_CASE_METHOD(Model, "a kernel that reads only constants runs once, at load") {
  const Value table = negated(b.constant(Tensor(DType::Float32, {10000})));
  const Program program = scheduled(elementwise(b, Op::Add, table, input(DType::Float32, {10000})), false);
  CHECK(outline(program, program.init) == "kernel");
  CHECK(outline(program, program.steps) == "kernel");
}

TEST_CASE_METHOD(Model, "a check of the inputs' shapes comes before the run, once, and one of data in its place") {
  const Value x = input(DType::Float32, {length});
  for (int i = 0; i < 2; ++i) b.require(is_less(length, 9), "too long");
  const Dim count = b.dims_of(input(DType::Int32, {1}), {.low = 0})[0];
  const Program program = scheduled(expand(b, reshape(b, x, {1, length}), {count, length}), false);
  CHECK(outline(program, program.prepare) == "check");
  CHECK(outline(program, program.steps) == "kernel read check kernel kernel");
}

TEST_CASE_METHOD(Model, "arithmetic that only sets a shape never visits the GPU") {
  const Dim count = b.dims_of(negated(input(DType::Int32, {1})))[0];
  CHECK(steps(filled(b, {max(count, 0)}, 1.0), true) == "host host read kernel");
}

TEST_CASE_METHOD(Model, "a GPU waits for a guard only inside a loop") {
  const Value table = input(DType::Int32, {length});
  const Value first = gather(b, table, input(DType::Int32, {4}), 0);
  const LoopBody follow = [&](const Dim&, const std::vector<Value>& at) {
    return Pass{.carried = {gather(b, table, at[0], 0)}};
  };
  CHECK(steps(loop(b, length, {first}, follow).carried[0], true) ==
        "kernel deferred-guard kernel while(check kernel guard kernel)");
}

TEST_CASE_METHOD(Model, "on a GPU, an Int64 sum is guarded unless its range is known to fit") {
  const auto plus_one = [&](Value x) {
    return elementwise(b, convert(b, x, DType::Int64), [](const Expr& element) { return element + 1; });
  };
  SECTION("of any integers") {
    CHECK(steps(plus_one(input(DType::Int64, {4})), true) == "kernel deferred-guard kernel");
  }
  SECTION("of bytes") { CHECK(steps(plus_one(input(DType::UInt8, {4})), true) == "kernel kernel"); }
  SECTION("on a CPU") { CHECK(steps(plus_one(input(DType::Int64, {4})), false) == "kernel"); }
}

}  // namespace webkiln
