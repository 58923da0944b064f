// ONNX's own cases, through the importer and the interpreter.
// WEBKILN_CASES=resize,topk runs only the cases whose names hold one of those words.

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <filesystem>
#include <set>
#include <sstream>

#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"

namespace webkiln {
namespace {

namespace fs = std::filesystem;

constexpr double kRelativeTolerance = 1e-3;
constexpr double kAbsoluteTolerance = 1e-5;

bool is_numeric_tensor(const onnx::ValueInfoProto& port) {
  const int type = port.type().tensor_type().elem_type();
  return type >= onnx::TensorProto::FLOAT && type <= onnx::TensorProto::UINT64 && type != onnx::TensorProto::STRING;
}

bool is_in_scope(const fs::path& folder) {
  onnx::ModelProto model;
  expect(model.ParseFromString(read_file(folder / "model.onnx")), "a conformance model does not parse");
  return std::ranges::all_of(model.graph().input(), is_numeric_tensor) &&
         std::ranges::all_of(model.graph().output(), is_numeric_tensor);
}

bool is_selected(const std::string& name) {
  std::istringstream words(os::environment_variable("WEBKILN_CASES"));
  for (std::string word; std::getline(words, word, ',');) {
    if (name.find(word) != std::string::npos) return true;
  }
  return words.view().empty();
}

std::set<std::string> known_failures() {
  std::set<std::string> names;
  std::istringstream lines(read_file(KNOWN_FAILURES));
  for (std::string line; std::getline(lines, line);) names.insert(line.substr(0, line.find(' ')));
  return names;
}

std::vector<Tensor> read_tensors(const fs::path& folder, std::string_view prefix) {
  std::vector<Tensor> tensors;
  for (fs::path path; fs::exists(path = folder / text("{}_{}.pb", prefix, tensors.size()));) {
    tensors.push_back(read_tensor_proto(DiskReader(), path).data);
  }
  return tensors;
}

bool is_close(double actual, double expected) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= kAbsoluteTolerance + kRelativeTolerance * std::abs(expected);
}

/// What is wrong with an output, or an empty string.
std::string difference(const Port& port, const Tensor& actual, const Tensor& expected) {
  if (port.dtype != expected.dtype() || actual.shape() != expected.shape()) {
    return text("{} is {} {}, not {} {}", port.name, name_of(port.dtype), to_string(shape_of(actual.shape())),
                name_of(expected.dtype()), to_string(shape_of(expected.shape())));
  }
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    if (is_float(port.dtype) ? is_close(actual.float_at(i), expected.float_at(i))
                             : actual.integer_at(i) == expected.integer_at(i)) {
      continue;
    }
    return text("{}[{}] is {}, not {}", port.name, i, actual.float_at(i), expected.float_at(i));
  }
  return "";
}

/// Why the case fails, or an empty string.
std::string failure_of(const fs::path& folder, std::string_view model) try {
  const Graph graph = import_onnx(DiskReader(), folder / model);
  verify(graph);
  const std::vector<Tensor> actual = interpret(graph, read_tensors(folder / "test_data_set_0", "input"));
  const std::vector<Tensor> expected = read_tensors(folder / "test_data_set_0", "output");
  if (actual.size() != expected.size()) return "wrong: the number of outputs";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const std::string problem = difference(graph.outputs[i], actual[i], expected[i]);
    if (!problem.empty()) return "wrong: " + problem;
  }
  return "";
} catch (const Error& error) {
  return (error.fault() == Fault::Model ? "refused: " : "broken: ") + std::string(error.what());
} catch (const std::exception& error) {
  return std::string("broken: ") + error.what();
}

}  // namespace

TEST_CASE("ONNX's conformance cases pass on the interpreter") {
  const std::set<std::string> known = known_failures();
  const fs::path data = os::environment_variable("WEBKILN_ONNX_CASES");
  if (data.empty()) FAIL("WEBKILN_ONNX_CASES is not set: run this through scripts/test");
  std::set<fs::path> folders;
  for (const char* suite : {"node", "pytorch-converted", "pytorch-operator"}) {
    for (const fs::path& folder : fs::directory_iterator(data / suite)) {
      if (is_selected(folder.filename()) && is_in_scope(folder)) folders.insert(folder);
    }
  }
  REQUIRE(!folders.empty());
  std::string surprises;
  int passed = 0;
  for (const fs::path& folder : folders) {
    const std::string name = folder.filename();
    INFO(name);
    std::string failure = failure_of(folder, "model.onnx");
    if (failure.empty() && fs::exists(folder / "with_defaults.onnx")) {
      failure = failure_of(folder, "with_defaults.onnx");
      if (!failure.empty()) failure.insert(0, "with its default attributes spelled out, ");
    }
    passed += static_cast<int>(failure.empty());
    if (failure.empty() != known.contains(name)) continue;
    surprises += text("{} {}\n", name, failure.empty() ? "passes: take it off the list of known failures" : failure);
  }
  // Printed directly, because Catch2 would wrap the lines.
  fmt::print("{}{} of {} cases pass\n", surprises, passed, folders.size());
  const bool only_known_cases_fail = surprises.empty();
  CHECK(only_known_cases_fail);
}

}  // namespace webkiln
