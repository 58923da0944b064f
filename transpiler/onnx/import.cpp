#include "transpiler/onnx/import.h"

#include <algorithm>

#include "transpiler/onnx/import_model.h"
#include "transpiler/onnx/ports.h"
#include "transpiler/onnx/schedule.h"
#include "transpiler/onnx/survey.h"
#include "transpiler/onnx/walker.h"

namespace webkiln {
namespace {

bool defines(const ModelNode& node, const std::string& name) { return std::ranges::count(node.outputs, name) > 0; }

/// An input with an initialiser is an input again once the user gives it a value.
void override_defaults(Model& model, const ImportOptions& options) {
  for (const Declaration& input : model.defaulted_inputs) {
    if (!options.constants.contains(input.name)) continue;
    std::erase_if(model.graph.nodes, [&](const ModelNode& node) { return defines(node, input.name); });
    model.graph.inputs.push_back(input);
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

void choose_outputs(ModelGraph& graph, const std::vector<std::string>& names) {
  std::vector<Declaration> chosen;
  for (const std::string& name : names) {
    const bool exists = std::ranges::count(graph.inputs, name, &Declaration::name) > 0 ||
                        std::ranges::any_of(graph.nodes, [&](const ModelNode& node) { return defines(node, name); });
    if (name.empty() || !exists) {
      fail(Fault::Usage, "--output: the model has no value named \"{}\"; name an output of one of its nodes", name);
    }
    chosen.push_back({.name = name});
  }
  graph.outputs = std::move(chosen);
}

void drop_repeated_outputs(ModelGraph& graph) {
  std::set<std::string> seen;
  std::erase_if(graph.outputs, [&](const Declaration& output) { return !seen.insert(output.name).second; });
}

}  // namespace

Graph import_onnx(const std::filesystem::path& path, const ImportOptions& options) {
  return import_model(read_model(path), options);
}

Graph import_model(Model model, const ImportOptions& options) {
  override_defaults(model, options);
  separate_branch_dimensions(model.graph);
  check_pinned_names(model.graph.inputs, options);
  if (!options.outputs.empty()) choose_outputs(model.graph, options.outputs);
  if (model.graph.outputs.empty()) refuse("the model has no outputs; choose some with --output");
  drop_repeated_outputs(model.graph);

  const std::set<std::string> needed = schedule(model.graph);
  if (!options.outputs.empty()) {
    std::erase_if(model.graph.inputs, [&](const Declaration& input) { return !needed.contains(input.name); });
  }
  for (auto& [name, function] : model.functions) schedule(function.body);

  OperatorSet operators;
  operators.add(options.custom_operators);
  survey(model, operators);

  Graph graph;
  Builder builder(graph);
  const auto outputs = lower_model(builder, model, operators, declare_inputs(builder, model.graph.inputs, options));
  for (std::size_t n = 0; n < outputs.size(); ++n) declare_output(builder, model.graph.outputs[n], outputs[n]);
  return graph;
}

}  // namespace webkiln
