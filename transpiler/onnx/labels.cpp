#include "transpiler/onnx/labels.h"

#include <set>

namespace webkiln {
namespace {

using Strings = std::vector<std::string>;

template <typename Kind>
const Kind* attribute_as(const ModelAttribute& attribute) {
  return std::get_if<Kind>(std::get_if<Attribute>(&attribute));
}

void collect_strings(const ModelGraph& graph, std::set<std::string>& found) {
  for (const ModelNode& node : graph.nodes) {
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* inner = std::get_if<std::shared_ptr<ModelGraph>>(&attribute)) collect_strings(**inner, found);
      const bool is_key = name.starts_with("cats_") || name.starts_with("keys_") || name == "classes_strings";
      const auto* keys = is_key ? attribute_as<Strings>(attribute) : nullptr;
      if (keys != nullptr) found.insert(keys->begin(), keys->end());
    }
  }
}

}  // namespace

void list_input_strings(Model& model) {
  if (std::ranges::none_of(model.graph.inputs, [](const Declaration& input) { return input.strings.has_value(); }))
    return;
  std::set<std::string> named;
  collect_strings(model.graph, named);
  for (const auto& [name, function] : model.functions) collect_strings(function.body, named);
  for (Declaration& input : model.graph.inputs) {
    if (input.strings) input.strings = Strings(named.begin(), named.end());
  }
}

std::map<std::string, std::vector<Label>> zipped_labels(const ModelGraph& graph) {
  std::map<std::string, std::vector<Label>> labels;
  for (const ModelNode& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (node.type == "Identity" && labels.contains(node.inputs[0])) labels[node.outputs[0]] = labels[node.inputs[0]];
    if (node.type != "ZipMap") continue;
    std::vector<Label>& keys = labels[node.outputs[0]];
    for (const auto& [name, attribute] : node.attributes) {
      if (const auto* strings = attribute_as<Strings>(attribute))
        keys.insert(keys.end(), strings->begin(), strings->end());
      if (const auto* numbers = attribute_as<Integers>(attribute))
        keys.insert(keys.end(), numbers->begin(), numbers->end());
    }
  }
  return labels;
}

}  // namespace webkiln
