// What the passes make of the patterns that exporters write. tests/random checks their values against ONNX Runtime.

#include "passes/pipeline.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "transpiler/builder/convolution.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

Tensor wave(const std::vector<std::int64_t>& shape, int seed) {
  Tensor data(DType::Float32, shape);
  for (std::int64_t i = 0; i < data.size(); ++i) data.set_float(i, 0.5 * std::sin(static_cast<double>(i * i + seed)));
  return data;
}

struct Model {
  Graph graph;
  Builder b{graph};
  std::vector<Tensor> inputs;

  Value input(const std::vector<std::int64_t>& shape) {
    inputs.push_back(wave(shape, graph.value_count()));
    return b.input({"x" + std::to_string(inputs.size())}, shape_of(shape));
  }

  Value weights(const std::vector<std::int64_t>& shape) { return b.constant(wave(shape, graph.value_count())); }
  Value apply(Op op, Value x, Value y) { return elementwise(b, op, x, y); }
  Value apply(Op op, Value x, double y) {
    return elementwise(b, x, [&](const Expr& a) { return binary(op, a, y); });
  }
  Value apply(Op op, Value x) {
    return elementwise(b, x, [&](const Expr& a) { return unary(op, a); });
  }

  Value convolve(Value image, std::int64_t groups = 1) {
    const Slide slide{.size = 3, .pad_before = 1, .pad_after = 1, .count = b.shape(image)[2]};
    return convolution(b, image, weights({8, 8 / groups, 3, 3}), {slide, slide}, groups);
  }

  Value normalize(Value image) { return apply(Op::Add, apply(Op::Mul, image, weights({8, 1, 1})), weights({8, 1, 1})); }

  /// Optimises, checks that the values stay, and names the nodes that are left.
  std::string optimized(const std::vector<Value>& outputs) {
    for (const Value output : outputs) b.output({"y" + std::to_string(output.id)}, output);
    const std::vector<Tensor> before = interpret(graph, inputs);
    optimize(graph);
    const std::vector<Tensor> after = interpret(graph, inputs);
    for (std::size_t i = 0; i < before.size(); ++i) {
      REQUIRE(after[i].shape() == before[i].shape());
      int wrong = 0;
      for (std::int64_t at = 0; at < before[i].size(); ++at)
        wrong += std::abs(after[i].float_at(at) - before[i].float_at(at)) < 1e-4 ? 0 : 1;
      CHECK(wrong == 0);
    }
    std::vector<std::string> kinds;
    for (const Node& node : graph.body.nodes) kinds.emplace_back(kind_name(node));
    return join(kinds, " ");
  }
};

}  // namespace

TEST_CASE_METHOD(Model, "a residual block is its convolutions, between one transpose at each end") {
  const Value first = apply(Op::Max, normalize(convolve(input({1, 8, 5, 5}))), 0.0);
  const Value second = normalize(convolve(apply(Op::Max, normalize(convolve(first, 8)), 0.0)));
  CHECK(optimized({apply(Op::Add, second, first)}) == "Map Gemm Depthwise Gemm Map");
  CHECK(graph.body.nodes[1].as<Gemm>()->packed.has_value());
  // The batch norm has gone into the weights, which leaves the Relu.
  CHECK(graph.body.nodes[1].as<Gemm>()->epilogue.operand(0).op() == Op::Accumulator);
}

TEST_CASE_METHOD(Model, "groups narrower than a panel become a depthwise convolution") {
  CHECK(optimized({convolve(input({2, 8, 5, 5}), 2)}) == "Map Depthwise Map");
}

TEST_CASE_METHOD(Model, "a convolution to three channels is a wider product and a sum") {
  const Slide slide{.size = 3, .pad_before = 1, .pad_after = 1, .count = 6};
  const Value colours = convolution(b, input({1, 32, 6, 6}), weights({3, 32, 3, 3}), {slide, slide}, 1);
  CHECK(optimized({colours}) == "Map Gemm Map");
  CHECK(graph.body.nodes[1].as<Gemm>()->columns == 27);
}

TEST_CASE_METHOD(Model, "zero padding joins the window") {
  const Value padded = pad(b, input({1, 8, 4, 4}), {0, 0, 0, 1}, {0, 0, 1, 0});
  CHECK(optimized({convolve(padded)}) == "Map Gemm Map");
  CHECK(graph.body.nodes[1].as<Gemm>()->patches->window.pad_before[1] == 2);
}

TEST_CASE_METHOD(Model, "a written-out GELU joins its product") {
  const Value x = apply(Op::Add, matmul(b, input({2, 3, 16}), weights({16, 24})), weights({24}));
  const Value gate = apply(Op::Add, apply(Op::Erf, apply(Op::Div, x, std::sqrt(2.0))), 1.0);
  CHECK(optimized({apply(Op::Mul, apply(Op::Mul, x, gate), 0.5)}) == "Gemm");
}

TEST_CASE_METHOD(Model, "a product that is also an output keeps its own value") {
  const Value x = matmul(b, input({3, 16}), weights({16, 8}));
  CHECK(optimized({x, apply(Op::Tanh, x)}) == "Gemm Map");
}

TEST_CASE_METHOD(Model, "a written-out LayerNorm is one kernel") {
  const auto mean = [&](Value x) { return apply(Op::Div, reduce_axes(b, Op::Add, x, {1}, true), 384.0); };
  const Value x = input({64, 384});
  const Value centred = apply(Op::Sub, x, mean(x));
  const Value deviation = apply(Op::Sqrt, apply(Op::Add, mean(apply(Op::Pow, centred, 2.0)), 1e-5));
  CHECK(optimized({apply(Op::Mul, apply(Op::Div, centred, deviation), weights({384}))}) == "Map");
}

TEST_CASE_METHOD(Model, "a column's sum is stored rather than redone for every row") {
  const Value x = input({64, 64});
  CHECK(optimized({apply(Op::Sub, x, reduce_axes(b, Op::Add, x, {0}, true))}) == "Map Map");
}

TEST_CASE_METHOD(Model, "self-attention is a projection, an attention and a projection") {
  const Value x = input({2, 5, 16});
  const auto heads = [&](const std::vector<std::int64_t>& order) {
    return transpose(b, reshape(b, apply(Op::Add, matmul(b, x, weights({16, 16})), weights({16})), {2, 5, 4, 4}),
                     order);
  };
  const Value scores = matmul(b, apply(Op::Mul, heads({0, 2, 1, 3}), 0.5), heads({0, 2, 3, 1}));
  const Value mixed = matmul(b, softmax(b, apply(Op::Add, scores, input({2, 1, 1, 5})), 3), heads({0, 2, 1, 3}));
  CHECK(optimized({matmul(b, reshape(b, transpose(b, mixed, {0, 2, 1, 3}), {2, 5, 16}), weights({16, 16}))}) ==
        "Gemm Attention Gemm");
}

TEST_CASE_METHOD(Model, "equal work is done once, and unread work not at all") {
  const Value x = input({4, 4});
  apply(Op::Exp, x);
  CHECK(optimized({apply(Op::Tanh, x), apply(Op::Tanh, x)}) == "Map");
}

}  // namespace webkiln
