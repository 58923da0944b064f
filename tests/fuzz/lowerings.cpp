// Every node of an ONNX, a TensorFlow.js or a TFLite model, misused in many ways. A lowering may refuse each misuse.
// Otherwise it must give nodes that the verifier and the interpreter take.

#include <algorithm>
#include <set>
#include <stdexcept>

#include "tests/fuzz/harness.h"
#include "tests/fuzz/misuses.h"
#include "transpiler/import/operations/sequences.h"
#include "transpiler/interpreter/interpreter.h"
#include "transpiler/ir/verify.h"
#include "transpiler/onnx/import.h"
#include "transpiler/onnx/model.h"
#include "transpiler/onnx/operators/table.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tfjs/import.h"
#include "transpiler/tflite/archive.h"
#include "transpiler/tflite/import.h"
#include "transpiler/tflite/operators/table.h"

namespace webkiln {
namespace {

/// Larger tensors would only take longer.
constexpr double kMostElements = 4096;

bool is_small(const Graph& graph) {
  for (int id = 0; id < graph.value_count(); ++id) {
    if (estimate(element_count(graph[Value{id}].shape)) > kMostElements) return false;
  }
  return true;
}

void lower_alone(const OperatorSet& operators, const Use& use) {
  Graph graph;
  Builder b(graph);
  std::vector<Tensor> feeds;
  for (const Value result : values_in(operators.lower(b, call_in(b, use, feeds)))) {
    b.output({.name = "y", .dtype = b.type(result)}, result);
  }
  verify(graph);
  // The interpreter draws no random numbers.
  if (graph.remembered.empty() && is_small(graph)) interpret(graph, feeds);
}

/// A subgraph builds only into its own model. The nodes are dropped, and so are the inputs that the graph gains.
void lower_in_place(Builder& b, const OperatorSet& operators, const Use& use) {
  std::vector<Tensor> feeds;
  const Call call = call_in(b, use, feeds);
  b.graph().inputs.resize(b.graph().inputs.size() - feeds.size());
  b.graph().body.parameters.resize(b.graph().inputs.size());
  b.region({}, [&] { return values_in(operators.lower(b, call)); });
}

/// Uses that agree in this take much the same way through their lowering.
std::string outline_of(const Use& use) {
  std::string outline = text("{} {} {}", use.call.domain, use.call.type, use.call.outputs.size());
  for (const auto& [name, value] : use.call.attributes) {
    const auto* choice = std::get_if<std::string>(&value);
    outline += text(" {}={}", name, choice != nullptr ? *choice : "");
  }
  for (const Argument& argument : use.arguments) outline += text(" {}", static_cast<int>(argument.kind));
  return outline;
}

class Trial {
 public:
  /// Some rows are in no seed, so each is first tried on a few plain inputs, without attributes.
  explicit Trial(OperatorSet operators) : operators_(std::move(operators)) {
    const Argument matrix{.kind = Operand::Kind::Tensor, .data = Tensor(DType::Float32, {2, 2})};
    const Argument index{.kind = Operand::Kind::Tensor, .data = Tensor(DType::Int32, {})};
    const Argument sequence{.kind = Operand::Kind::Sequence, .items = {matrix}};
    const std::vector<std::vector<Argument>> lists{{matrix},          {matrix, matrix},
                                                   {matrix, index},   {matrix, matrix, matrix},
                                                   {sequence, index}, {sequence, matrix, index}};
    Graph graph;
    Builder b(graph);
    for (const auto& [domain, type] : operators_.names()) {
      for (const std::vector<Argument>& arguments : lists) {
        for (const Use& misuse : misuses_of({{.domain = domain, .type = type, .version = kNewestOpset}, arguments}))
          attempt(b, misuse);
      }
    }
  }

  /// Rows that take the place of the format's own, and misuse each node before they lower it.
  ImportOptions options() {
    const Lowering lower = [this](Builder& b, const Call& call) -> Results {
      const Use use = use_of(b, call);
      if (seen_.insert(outline_of(use)).second)
        std::ranges::for_each(misuses_of(use), [&](const Use& misuse) { attempt(b, misuse); });
      static_cast<void>(call.all_attributes());
      static_cast<void>(call.operands());
      return operators_.lower(b, use.call);
    };
    ImportOptions options;
    for (const auto& [domain, type] : operators_.names()) options.custom_operators.push_back({type, lower, domain});
    return options;
  }

 private:
  void attempt(Builder& b, const Use& use) {
    const auto is_graph = [](const auto& attribute) { return std::holds_alternative<Subgraph>(attribute.second); };
    try {
      if (std::ranges::any_of(use.call.attributes, is_graph)) {
        lower_in_place(b, operators_, use);
      } else {
        lower_alone(operators_, use);
      }
    } catch (const std::exception& error) {
      const auto* own = dynamic_cast<const Error*>(&error);
      if (own != nullptr && own->fault() != Fault::Internal) return;
      throw std::logic_error(text("{} with {}: {}", use.call.type, use.change, error.what()));
    }
  }

  OperatorSet operators_;
  std::set<std::string> seen_;
};

}  // namespace

void fuzz(std::string_view input) {
  static Trial onnx(onnx_operators());
  static Trial tensorflow(tensorflow::tensorflow_operators());
  static Trial lite(tflite::tflite_operators());
  if (tflite::is_flatbuffer(input)) {
    import_tflite(holding("model.tflite", input), "model.tflite", lite.options());
    return;
  }
  if (!input.starts_with('{')) {
    import_onnx(holding("model.onnx", input), "model.onnx", onnx.options());
    return;
  }
  const FilePair files(input);
  MemoryReader reader = holding("model.json", files.json);
  reader.add("shard.bin", files.companion);
  import_tfjs(reader, "model.json", tensorflow.options());
}

}  // namespace webkiln
