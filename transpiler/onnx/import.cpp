#include "transpiler/onnx/import.h"

#include <algorithm>
#include <set>

#include "transpiler/import/import_model.h"
#include "transpiler/import/ports.h"
#include "transpiler/import/schedule.h"
#include "transpiler/onnx/labels.h"
#include "transpiler/onnx/model.h"
#include "transpiler/onnx/operators/table.h"

namespace webkiln {
namespace {

/// An input with an initialiser is an input again once the user gives it a value.
void override_defaults(OnnxModel& source, const ImportOptions& options) {
  ModelGraph& graph = source.model.graph;
  for (const Declaration& input : source.defaulted_inputs) {
    if (!options.constants.contains(input.name)) continue;
    std::erase_if(graph.nodes, [&](const ModelNode& node) { return node.defines(input.name); });
    graph.inputs.push_back(input);
  }
}

/// For each name that the graph reads, the branch of an If that alone reads it, or else an empty string.
std::map<std::string, std::string> only_readers(const ModelGraph& graph) {
  std::map<std::string, std::string> readers;
  for (const ModelNode& node : graph.nodes) {
    for (const std::string& name : node.inputs) readers[name] = "";
    for (const auto& [key, attribute] : node.attributes) {
      const auto* subgraph = std::get_if<std::shared_ptr<ModelGraph>>(&attribute);
      if (subgraph == nullptr) continue;
      for (const std::string& name : schedule(**subgraph)) {
        const bool is_first = !readers.contains(name);
        readers[name] = is_first && node.type == "If" ? key : "";
      }
    }
  }
  return readers;
}

/// Callers fill an input that the chosen branch ignores with a placeholder, such as a merged decoder's empty cache for
/// the encoder. So past the batch axis, such an input shares dimensions only with others of its branch.
void separate_branch_dimensions(ModelGraph& graph) {
  std::map<std::string, std::string> readers = only_readers(graph);
  std::map<std::string, std::string> owners;
  for (const std::string branch : {"", "else_branch", "then_branch"}) {
    for (Declaration& input : graph.inputs) {
      if (!input.shape || readers[input.name] != branch) continue;
      for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
        std::string& name = (*input.shape)[axis].name;
        if (is_placeholder(name)) continue;
        if (owners.emplace(name, branch).first->second != branch && axis > 0) name += "_in_" + branch;
      }
    }
  }
}

/// A manifest may spell out the domain that the nodes leave empty.
ImportOptions with_short_domains(ImportOptions options) {
  std::set<std::string> standard;
  for (Operator& row : options.custom_operators) {
    if (row.domain == "ai.onnx") row.domain.clear();
    if (row.domain.empty() && !standard.insert(row.type).second) {
      refuse("the manifest defines {} twice: without a domain, and under ai.onnx, which means the same", row.type);
    }
  }
  return options;
}

}  // namespace

Graph import_onnx(const Reader& reader, const std::string& path, const ImportOptions& options) {
  return import_onnx(read_model(reader, path), options);
}

Graph import_onnx(OnnxModel source, const ImportOptions& options) {
  if (const auto opset = source.opsets.find("");
      opset != source.opsets.end() && (opset->second < 1 || opset->second > kNewestOpset)) {
    refuse("the model uses opset {}, but the newest that webkiln knows is {}; export it with that one or an older one",
           opset->second, kNewestOpset);
  }
  override_defaults(source, options);
  separate_branch_dimensions(source.model.graph);
  list_input_strings(source.model);
  auto labels = zipped_labels(source.model.graph);
  OperatorSet operators = onnx_operators();
  operators.standard_functions = {has_standard_function, [&](const Builder& b, const Call& call) {
                                    return standard_function(b, call, source.opsets);
                                  }};
  Graph graph = import_model(std::move(source.model), std::move(operators), with_short_domains(options));
  for (Port& output : graph.outputs) output.columns = labels[output.name];
  return graph;
}

}  // namespace webkiln
