// The shared layer, through a format of four operators that has no file.

#include "transpiler/import/import_model.h"

#include <catch2/catch_test_macros.hpp>

#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/control_flow.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/interpreter/interpreter.h"

namespace webkiln {
namespace {

/// Asks the IR for a root without checking the type first, which is a mistake of the lowering.
Results lower_careless_root(Builder& b, const Call& call) {
  return elementwise(b, call.input(0), [](const Expr& x) { return sqrt(x); });
}

Results lower_choice(Builder& b, const Call& call) {
  return choose_branch(b, condition_of(b, call.operand(0)), call.subgraph("yes"), call.subgraph("no"));
}

Graph imported(ModelGraph graph, const ImportOptions& options = {}) {
  OperatorSet operators;
  operators.add({{"careless_root", lower_careless_root},
                 {"choice", lower_choice},
                 {"relu", each_element<relu>},
                 {"root", float_function<sqrt>}});
  return import_model({.graph = std::move(graph)}, operators, options);
}

Error failure_of(ModelGraph graph, const ImportOptions& options = {}) {
  try {
    imported(std::move(graph), options);
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("the model was imported");
}

/// Each extent is dynamic, under that name.
Declaration input(std::string name, DType type, const std::vector<std::string>& extents) {
  Declaration declaration{.name = std::move(name), .type = type, .shape = std::vector<DeclaredExtent>()};
  for (const std::string& extent : extents) declaration.shape->push_back({.name = extent});
  return declaration;
}

/// y = type(x).
ModelGraph applying(const std::string& type, std::vector<Declaration> inputs = {}) {
  return {.inputs = std::move(inputs),
          .outputs = {{"y"}},
          .nodes = {{.name = "first", .type = type, .inputs = {"x"}, .outputs = {"y"}}}};
}

/// Applies `type` to integers in one branch.
ModelGraph choosing(const std::string& type) {
  ModelNode node{.name = "outer", .type = "choice", .inputs = {"flag"}, .outputs = {"z"}};
  node.attributes = {{"yes", std::make_shared<ModelGraph>(applying(type))},
                     {"no", std::make_shared<ModelGraph>(applying("relu"))}};
  return {
      .inputs = {input("flag", DType::Bool, {}), input("x", DType::Int64, {"n"})}, .outputs = {{"z"}}, .nodes = {node}};
}

ModelGraph two_images() {
  return applying("relu",
                  {input("x", DType::Float32, {"n", "side", "side"}), input("mask", DType::Float32, {"n", "?"})});
}

}  // namespace

TEST_CASE("a graph of nodes and a table are all that a format needs") {
  ModelGraph graph = applying("relu", {input("x", DType::Float32, {"n"})});
  graph.nodes.insert(graph.nodes.begin(), {.name = "second", .type = "root", .inputs = {"y"}, .outputs = {"z"}});
  graph.outputs = {{"z"}};
  const std::vector<Tensor> outputs =
      interpret(imported(graph), {Tensor::of_floats(DType::Float32, {3}, {9, -4, 0.25})});
  CHECK(outputs.at(0) == Tensor::of_floats(DType::Float32, {3}, {3, 0, 0.5}));
}

TEST_CASE("a type that a lowering refuses is the model's fault") {
  const Error error = failure_of(applying("root", {input("x", DType::Int64, {"n"})}));
  CHECK(error.fault() == Fault::Model);
  CHECK(std::string(error.what()) ==
        "node \"first\" (root): the input must be a float, not int64; cast it first\n  its inputs are int64[n]");
}

TEST_CASE("an assertion that fails inside a lowering is a bug in webkiln, at that node") {
  const Error error = failure_of(applying("careless_root", {input("x", DType::Int64, {"n"})}));
  CHECK(error.fault() == Fault::Internal);
  CHECK(std::string(error.what()).starts_with("node \"first\" (careless_root): a bug in webkiln"));
}

TEST_CASE("a branch that is refused waits for a run to choose it, but one with a bug does not") {
  CHECK_NOTHROW(imported(choosing("root")));
  CHECK(failure_of(choosing("careless_root")).fault() == Fault::Internal);
}

TEST_CASE("an option reaches every axis of the name that it gives") {
  const Graph pinned =
      imported(two_images(), {.shapes = {{"mask", {2, -1}}}, .dims = {{"x_2", 5}}, .typical = {{"side", 7}, {"?", 9}}});
  CHECK(to_string(pinned[pinned.body.parameters[0]].shape) == "[2, side, 5]");
  CHECK(typical_values(pinned) == std::map<std::string, std::int64_t>{{"mask_1", 9}, {"side", 7}});
}

TEST_CASE("a dimension that any option has pinned takes no typical value") {
  const auto refused = [](ImportOptions options, const std::string& name, std::string_view option) {
    options.typical[name] = 3;
    const Error error = failure_of(two_images(), options);
    CHECK(error.fault() == Fault::Usage);
    CHECK(error.what() == text("--typical: {} has pinned {}; give one or the other", option, name));
  };
  refused({.dims = {{"n", 2}}}, "n", "--dim");
  refused({.dims = {{"side", 2}}}, "x_2", "--dim");
  refused({.shapes = {{"mask", {2, -1}}}}, "n", "--shape");
  refused({.shapes = {{"mask", {-1, 2}}}}, "mask_1", "--shape");
  refused({.constants = {{"mask", Tensor(DType::Float32, {2, 2})}}}, "n", "--const");
}

}  // namespace webkiln
