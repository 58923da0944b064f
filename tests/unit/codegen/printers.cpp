// How each language spells statements, and a Map's whole kernel. tests/faults and tests/random check the values.

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "codegen/cpp/cpp_printer.h"
#include "codegen/js/js_printer.h"
#include "codegen/js/js_target.h"
#include "codegen/wasm/wasm_target.h"
#include "codegen/webgl/glsl_printer.h"
#include "codegen/webgl/webgl_target.h"
#include "codegen/webgpu/webgpu_target.h"
#include "codegen/webgpu/wgsl_printer.h"
#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

int occurrences(std::string_view source, std::string_view part) {
  int count = 0;
  for (std::size_t at = source.find(part); at != std::string_view::npos; at = source.find(part, at + 1)) ++count;
  return count;
}

struct Printed {
  Backend backend = GENERATE(Backend::Js, Backend::Wasm, Backend::WebGpu, Backend::WebGl);
  Graph graph;
  Builder b{graph};
  Shape shape{graph.new_symbol("rows"), 64};
  Value x = b.input({.name = "x"}, shape);

  [[nodiscard]] std::unique_ptr<Target> target() const {
    if (backend == Backend::Js) return make_js_target(backend);
    if (backend == Backend::Wasm) return make_wasm_target();
    return backend == Backend::WebGl ? make_webgl_target() : make_webgpu_target(graph, {});
  }

  Launch launch_of(const std::function<Expr(const Index&)>& element) {
    b.map(shape, element);
    const std::vector<Launch> launches = target()->launches(graph, Node(graph.body.nodes.back()));
    REQUIRE(launches.size() == 1);
    return launches[0];
  }

  std::string source_of(const std::function<Expr(const Expr&)>& function) {
    return launch_of([&](const Index& index) { return function(b.load(x, index)); }).code.source;
  }
};

}  // namespace

TEST_CASE("each language spells the same statements, with parentheses where they nest") {
  using namespace code;
  const Formula total = {kFloat, Variable{0, "total"}};
  const Formula n = {kInt, Variable{1, "n"}};
  const Formula element = load_from({read_only(DType::Float32), code::Buffer{0}}, n, kFloat);
  const Formula x = {kFloat, Variable{2, "x"}};
  const Formula term = operation(Op::Mul, {operation(Op::Sub, {x, literal(-2.0)}), x});
  const Block step = {{Let{{2, "x"}, element}}, {code::Assign{total, operation(Op::Add, {total, term})}}};
  const Block sum = {{Let{{0, "total"}, literal(0.0), true}},
                     {code::Loop{{1, "n"}, literal(0), {kInt, Parameter{0}}, 2, step}}};
  const KernelBody kernel{.inputs = {DType::Float32}, .parameter_count = 1, .entry = {.body = sum}};

  CHECK(compact_source(WgslPrinter().print(sum)) ==
        "var total = 0.0;\nfor (var n = 0; n < @0@; n += 2) {\n"
        "let x = input0_word(n);\ntotal += (x - (-2.0)) * x;\n}\n");
  CHECK(compact_source(GlslPrinter().print(sum)) ==
        "float total = 0.0;\nfor (int n = 0; n < @0@; n += 2) {\n"
        "float x = uintBitsToFloat(wordAt(input0, input0_shift, n));\ntotal += (x - (-2.0)) * x;\n}\n");
  CHECK(compact_source(print_cpp(kernel))
            .ends_with("float total = 0.0F;\nfor (i32 n = 0; n < @0@; n += 2) {\n"
                       "const float x = input0[n];\ntotal += (x - (-2.0F)) * x;\n}\n}\n"));
  CHECK(compact_source(print_js(kernel))
            .ends_with("let total = 0;\nfor (let n = 0; n < @0@; n += 2) {\nconst x = input0[n];\n"
                       "total = Math.fround(total + (Math.fround((Math.fround(x - (-2))) * x)));\n}\n}\n"));
}

TEST_CASE("C++ keeps a splat of a float literal in memory, and tells one by what it is, not by how it is spelled") {
  const auto spelled = [](const code::Formula& number) {
    return print_cpp({.entry = {.body = {{code::Let{{0, "v"}, splat(number, 4)}}}}});
  };
  CHECK(occurrences(spelled(code::literal(1.5)), "= constant<1.5F>();") == 1);
  CHECK(occurrences(spelled(code::literal(0.0)), "= splat<float>(0.0F);") == 1);
  CHECK(occurrences(spelled({code::kFloat, code::Variable{1, "HALF"}}), "= splat<float>(HALF);") == 1);
}

TEST_CASE("unrolling fills its own mark, and leaves the others and WGSL's attributes") {
  CHECK(unrolled("i", 2, "@group(0) a@i@_@j@ = @0@i@1@;") ==
        "@group(0) a0_@j@ = @0@i@1@;\n@group(0) a1_@j@ = @0@i@1@;\n");
}

TEST_CASE("a subexpression is computed once, however often it is used") {
  Printed kernel;
  INFO(name_of(kernel.backend));
  const std::string once = kernel.source_of([](const Expr& x) { return x + 12.5; });
  const std::string thrice = kernel.source_of([](const Expr& x) { return (x + 12.5) * (x + 12.5) - (x + 12.5); });
  REQUIRE(occurrences(once, "12.5") > 0);
  CHECK(occurrences(thrice, "12.5") == occurrences(once, "12.5"));
}

TEST_CASE("operands are bound once each, in order of first use") {
  Printed kernel;
  INFO(name_of(kernel.backend));
  const Value y = kernel.b.input({.name = "y"}, kernel.shape);
  const Launch launch = kernel.launch_of(
      [&](const Index& i) { return kernel.b.load(y, i) * kernel.b.load(kernel.x, i) + kernel.b.load(y, i); });
  CHECK(launch.inputs == std::vector{y, kernel.x});
}

TEST_CASE("a dynamic extent is a parameter, so its name is in no kernel") {
  Printed kernel;
  INFO(name_of(kernel.backend));
  const Dim divisor = kernel.graph.new_symbol("a_name_from_the_model");
  const Launch launch = kernel.launch_of([&](const Index& i) { return kernel.b.load(kernel.x, i) / divisor; });
  CHECK(std::ranges::count(launch.parameters, divisor) == 1);
  CHECK(occurrences(launch.code.source, "a_name_from_the_model") == 0);
}

TEST_CASE("a float constant is printed with the digits that read back as it") {
  Printed kernel;
  INFO(name_of(kernel.backend));
  // JavaScript computes in doubles, so it needs the float's own value.
  const std::string digits = kernel.backend == Backend::Js ? "0.10000000149011612" : "0.1";
  const std::string source = kernel.source_of([](const Expr& x) { return x * 0.1; });
  CHECK(occurrences(source, digits) > 0);
  CHECK(occurrences(source, digits + "0") == 0);
}

TEST_CASE("a Branch reads its operand only inside a conditional, where a Select needs none") {
  Printed kernel;
  INFO(name_of(kernel.backend));
  const Value y = kernel.b.input({.name = "y"}, kernel.shape);
  const auto conditionals = [&](Expr (*choose)(const Expr&, const Expr&, const Expr&)) {
    const auto element = [&](const Index& i) {
      return choose(less(i[0], 3), kernel.b.load(y, i), kernel.b.load(kernel.x, i));
    };
    return occurrences(kernel.launch_of(element).code.source, "if (");
  };
  CHECK(conditionals(branch) > conditionals(select));
}

TEST_CASE("launches that differ only in a parameter share a kernel, and equal parameters become literals") {
  const Graph graph;
  KernelTable table;
  std::vector<Launch> launches;
  for (const std::int64_t size : {3, 4}) {
    KernelWriter writer(graph, Value{0});
    writer.parameter(size);
    writer.parameter(7);
    launches.push_back(writer.finish({.source = "f(@0@, @1@)"}, 1, 1));
    CHECK(table.add(launches.back(), {}) == 0);
  }
  const std::vector<Kernel> kernels = table.kernels([](int slot, int) { return "meta" + std::to_string(slot); });
  REQUIRE(kernels.size() == 1);
  CHECK(kernels[0].source == "f(meta0, 7)");
  CHECK(table.meta_of(0, launches[1].parameters) == std::vector<Dim>{4});
}

}  // namespace webkiln
