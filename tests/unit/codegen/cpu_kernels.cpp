// The statements of whole CPU kernels, which are all that a back end of any kind needs to read.

#include <catch2/catch_test_macros.hpp>

#include "codegen/js/js_target.h"
#include "codegen/wasm/wasm_target.h"
#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

using Names = std::vector<std::string>;

struct Layers {
  Graph graph;
  Builder b{graph};

  /// tanh(max(x times w, 0)), where w holds bytes.
  Node product(const Dim& rows) {
    const Value x = b.input({.name = "x"}, {rows, 16});
    const Value w = b.input({.name = "w", .dtype = DType::Int8}, {16, 64});
    const Index at = axes_of({1, 16, 64});
    const Gemm gemm{.batches = 1,
                    .rows = rows,
                    .columns = 64,
                    .depth = 16,
                    .input = {0, 16},
                    .output = {0, 64},
                    .weights = cast(DType::Float32, b.load(w, Index{at[1], at[2]})),
                    .epilogue = tanh(max(accumulator(), 0.0))};
    return {gemm, {x}, {graph.new_value(DType::Float32, {rows, 64})}};
  }
};

Names names_of(const std::vector<code::Function>& functions) {
  Names names;
  for (const code::Function& function : functions) names.push_back(function.name);
  return names;
}

const code::Formula& library_call(const code::KernelBody& kernel) {
  const auto* last = kernel.entry.body.back().as<code::Invoke>();
  REQUIRE(last != nullptr);
  return last->call;
}

const code::Formula& field(const code::Formula& record, std::string_view name) {
  const std::vector<std::string_view>& fields = record.as<code::Record>()->fields;
  return record.operands.at(std::ranges::find(fields, name) - fields.begin());
}

}  // namespace

TEST_CASE_METHOD(Layers, "a Map's row of 23 is stored as five vectors and three numbers") {
  const Value x = b.input({.name = "x"}, {23});
  b.map({23}, [&](const Index& at) { return exp(b.load(x, at)); });
  const Launch launch = make_wasm_target()->launches(graph, Node(graph.body.nodes.back())).at(0);
  CHECK(launch.code.kind == KernelKind::Map);
  CHECK(launch.code.body->callbacks.empty());
  // The lanes of each loop that ends in a store, and the steps that it takes.
  std::vector<std::pair<int, std::int64_t>> runs;
  for_each_statement(launch.code.body->entry.body, [&](const code::Statement& statement) {
    const auto* loop = statement.as<code::Loop>();
    if (const auto* store = loop != nullptr ? loop->body.back().as<code::Store>() : nullptr) {
      runs.emplace_back(store->value.type.lanes,
                        integer_of(*loop->end.as<code::Literal>()) - integer_of(*loop->begin.as<code::Literal>()));
    }
  });
  CHECK(runs == std::vector<std::pair<int, std::int64_t>>{{4, 5}, {1, 3}});
}

TEST_CASE_METHOD(Layers, "a product is one call into the library, which it lends its callbacks") {
  const Launch launch = make_wasm_target()->launches(graph, product(8)).at(0);
  const code::KernelBody& kernel = *launch.code.body;
  CHECK(kernel.inputs == std::vector{DType::Float32, DType::Int8});
  CHECK(names_of(kernel.callbacks) == Names{"locate", "epilogue", "decode"});
  REQUIRE(kernel.entry.body.size() == 1);
  CHECK(library_call(kernel).as<code::Call>()->name == "run_gemm");

  const code::Formula& gemm = library_call(kernel).operands.at(0);
  CHECK(launch.parameters.at(field(gemm, "columns").as<code::Parameter>()->position) == 64);
  CHECK(field(gemm, "epilogue").as<code::Callback>()->name == "epilogue");
  CHECK(field(gemm, "multiply_row").is(code::Builtin::Null));
  // The library applies the bound itself.
  CHECK(field(field(gemm, "clamp"), "low").as<code::Literal>()->constant->real == 0);
  for_each_formula(kernel.callbacks[1].body, [](const code::Formula& formula) { CHECK_FALSE(formula.is(Op::Max)); });
}

TEST_CASE_METHOD(Layers, "JavaScript's product has the same form") {
  const Launch launch = make_js_target(Backend::Js)->launches(graph, product(8)).at(0);
  CHECK(launch.code.kind == KernelKind::Gemm);
  CHECK(names_of(launch.code.body->callbacks) == Names{"readRow", "readColumn", "write"});
  CHECK(library_call(*launch.code.body).as<code::Call>()->name == "gemm");
}

TEST_CASE_METHOD(Layers, "a kernel says which of its parameters are numbers, and which are meta slots") {
  KernelTable table;
  for (const std::int64_t rows : {8, 9})
    CHECK(table.add(make_wasm_target()->launches(graph, product(rows)).at(0), {}) == 0);
  const Kernel kernel = table.kernels([](int, int) { return ""; }).at(0);
  const auto place_of = [&](std::string_view name) {
    return kernel.parameters.at(field(library_call(*kernel.body).operands.at(0), name).as<code::Parameter>()->position);
  };
  CHECK(place_of("depth").number == 16);
  CHECK_FALSE(place_of("rows").number.has_value());
  CHECK(place_of("rows").meta_slot == 0);
}

}  // namespace webkiln
