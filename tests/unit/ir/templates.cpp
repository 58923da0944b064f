#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/verify.h"

namespace webkiln {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A graph of one template, which verifies until a test spoils it.
struct OneNode {
  Graph graph;
  Node& node = graph.body.nodes.emplace_back(Node{.operation = MatMul{}});

  Value input(const Shape& shape) {
    graph.inputs.push_back({"x"});
    return graph.body.parameters.emplace_back(graph.new_value(DType::Float32, shape));
  }
  Value constant(const std::vector<std::int64_t>& shape, DType type = DType::Float32) {
    return graph.new_constant(Tensor(type, shape));
  }
  template <typename Kind>
  Kind& define(const Kind& operation, const std::vector<Value>& inputs, const Shape& shape) {
    node = {operation, inputs, {graph.new_value(DType::Float32, shape)}};
    REQUIRE_NOTHROW(verify(graph));
    return *node.as<Kind>();
  }
  void refused(const std::string& rule) const { CHECK_THROWS_WITH(verify(graph), ContainsSubstring(rule)); }
};

/// [4, 3, 5] x [4, 5, 6].
struct Product : OneNode {
  Index at = axes_of({4, 5, 6});
  Gemm& gemm = define(Gemm{.batches = 4,
                           .rows = 3,
                           .columns = 6,
                           .depth = 5,
                           .input = {.offset = at[0] * 15, .row_stride = 5},
                           .output = {.offset = at[0] * 18, .row_stride = 6},
                           .weights = graph.load(input({4, 5, 6}), at),
                           .epilogue = accumulator()},
                      {input({4, 3, 5})}, {4, 3, 6});
};

}  // namespace

TEST_CASE_METHOD(Product, "a Gemm's output may lie only where its decomposition would put it") {
  SECTION("shifted") {
    gemm.output.offset = at[0] * 18 + 1;
    refused("neither in order nor side by side");
  }
  SECTION("with its batches reversed") {
    gemm.output.offset = (3 - at[0]) * 18;
    refused("neither in order nor side by side");
  }
  SECTION("with gaps between its rows") {
    gemm.output.row_stride = 7;
    refused("do not hold whole batches");
  }
  SECTION("with three of its four batches abreast") {
    gemm.output.row_stride = 18;
    refused("do not hold whole batches");
  }
  SECTION("in a larger value") {
    graph[node.outputs[0]].shape = {4, 4, 6};
    refused("not the size of its value");
  }
}

TEST_CASE_METHOD(Product, "each output that the verifier allows is read back at the position that was stored") {
  const std::vector<Matrices> layouts = {{.offset = at[0] * 18, .row_stride = 6},
                                         {.offset = floor_div(at[0], 2) * 36 + mod(at[0], 2) * 6, .row_stride = 12},
                                         {.offset = at[0] * 6, .row_stride = 24}};
  const Shape extents = {4, 3, 6};
  for (const Matrices& layout : layouts) {
    gemm.output = layout;
    CHECK_NOTHROW(verify(graph));
    for (int element = 0; element < 72; ++element) {
      const Index position = {element / 18, element / 6 % 3, element % 6};
      const Dim stored = at_indices(offset_in(layout, extents), as_exprs(position))->dim;
      CHECK(template_position(stored, layout.row_stride, extents) == position);
    }
  }
}

TEST_CASE_METHOD(Product, "the verifier checks a Gemm's operands") {
  SECTION("an input that ends past its value") {
    gemm.input.offset = at[0] * 15 + 1;
    refused("reaches outside its value");
  }
  SECTION("an offset that moves with the row") {
    gemm.input.offset = Dim::axis(kRowAxis, 3);
    refused("more than the batch");
  }
  SECTION("a stride that moves with the batch") {
    gemm.input.row_stride = at[0];
    refused("depends on a loop axis");
  }
  SECTION("an input of halves") {
    node.inputs = {constant({4, 3, 5}, DType::Float16)};
    refused("not stored as Float32");
  }
  SECTION("no input") {
    node.inputs.clear();
    refused("wrong number of operands");
  }
  SECTION("a bias") {
    node.inputs.push_back(constant({4, 8}));
    CHECK_NOTHROW(verify(graph));
    node.inputs[1] = constant({4, 6});
    refused("the bias is not");
    node.inputs[1] = input({4, 8});
    refused("the bias is not");
  }
  SECTION("packed weights") {
    gemm.packed = constant({4, 1, 5, 8});
    refused("not a read of the packed ones");
    gemm.weights = graph.load(*gemm.packed, Index{at[0], 0, at[1], at[2]});
    CHECK_NOTHROW(verify(graph));
    gemm.packed = constant({4, 1, 5, 6});
    refused("the packed weights are not");
  }
  SECTION("weights that read the sum") {
    gemm.weights = gemm.weights * accumulator();
    refused("no accumulator");
  }
  SECTION("an epilogue that gives integers") {
    gemm.epilogue = cast(DType::Int32, accumulator());
    refused("not Float32");
  }
  SECTION("patches") {
    gemm.patches = Patches{.input_size = {3, 1}, .output_size = {3, 1}, .channels = 5};
    CHECK_NOTHROW(verify(graph));
    gemm.patches->output_size = {2, 1};
    refused("not whole images");
    gemm.patches->window.size = {2, 1};
    refused("not that of a patch");
  }
}

TEST_CASE_METHOD(OneNode, "the verifier checks a Depthwise's operands") {
  const Dim n = graph.new_symbol("n");
  const Patches patches{.window = {.size = {3, 2}}, .input_size = {7, 7}, .output_size = {5, 6}, .channels = 4};
  Depthwise& layer = define(Depthwise{.patches = patches, .images = n, .epilogue = accumulator()},
                            {input({n, 7, 7, 4}), constant({3, 2, 4}), constant({4})}, {n, 5, 6, 4});
  SECTION("the image") {
    node.inputs[0] = input({n, 7, 7, 8});
    refused("not the whole image");
  }
  SECTION("the filter") {
    node.inputs[1] = constant({2, 3, 4});
    refused("the filter has the wrong shape");
  }
  SECTION("the bias") {
    node.inputs[2] = constant({1, 4});
    refused("the bias has the wrong shape");
  }
  SECTION("the output") {
    layer.patches.output_size = {5, 5};
    refused("not the size of its value");
  }
  SECTION("the window") {
    layer.patches.window.stride = {1, 0};
    refused("not positive");
  }
}

TEST_CASE_METHOD(OneNode, "the verifier checks an Attention's operands") {
  const Matrices heads{.offset = Dim::axis(kBatchAxis, 2) * 4, .row_stride = 8};
  const Value x = input({3, 8});
  Attention& attention = define(Attention{.batches = 2,
                                          .queries = 3,
                                          .keys = 3,
                                          .depth = 4,
                                          .value_depth = 4,
                                          .query = heads,
                                          .key = heads,
                                          .value = heads,
                                          .output = heads,
                                          .score = accumulator()},
                                {x, x, x}, {3, 8});
  SECTION("too many keys") {
    attention.keys = 4;
    refused("reaches outside its value");
  }
  SECTION("a symbolic depth") {
    attention.depth = graph.new_symbol("depth");
    refused("not a number");
  }
  SECTION("a group whose keys differ") {
    attention.group = 2;
    refused("do not share their keys");
  }
  SECTION("a bound that depends on the key") {
    attention.end_key = Dim::axis(kColumnAxis, 3);
    refused("a bound on the keys");
  }
  SECTION("heads in the wrong order") {
    attention.output.offset = 4 - heads.offset;
    refused("neither in order nor side by side");
  }
}

}  // namespace webkiln
