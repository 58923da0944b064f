#include "transpiler/tfjs/import.h"

#include <algorithm>
#include <set>

#include "transpiler/import/conversion_advice.h"
#include "transpiler/import/file_kind.h"
#include "transpiler/import/import_model.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tfjs/graph_def.h"
#include "transpiler/tfjs/nesting.h"

namespace webkiln {
namespace tfjs {
namespace {

bool is_saved_model(const Reader& reader, const std::string& path) {
  return reader.is_file(path_in(path, "saved_model.pb")) || reader.is_file(path_in(path, "saved_model.pbtxt"));
}

/// The converter writes a folder, which people take for the model.
std::string model_file(const Reader& reader, const std::string& path) {
  const std::string inside = path_in(path, "model.json");
  return reader.is_file(inside) ? inside : path;
}

template <typename Kind>
const Kind* attribute(const NodeDef& node, const std::string& key) {
  const auto found = node.attributes.find(key);
  return found == node.attributes.end() ? nullptr : std::get_if<Kind>(std::get_if<Attribute>(&found->second));
}

/// TensorFlow.js holds an input to its Placeholder's shape. The signature's serves where that has no rank.
Declaration declaration_of(const NodeDef& node, std::optional<Integers> shape) {
  Declaration input{.name = node.name};
  try {
    const auto* type = attribute<std::string>(node, "dtype");
    if (type == nullptr) type = attribute<std::string>(node, "T");
    input.type = type != nullptr ? dtype_named(*type) : DType::Float32;
  } catch (const Error& error) {
    fail(error.fault(), "input \"{}\": {}", node.name, error.what());
  }
  if (const auto* declared = attribute<Integers>(node, "shape")) shape = *declared;
  if (!shape) return input;
  input.shape.emplace();
  for (const std::int64_t extent : *shape) {
    input.shape->push_back({.value = extent < 0 ? std::nullopt : std::optional(extent)});
  }
  return input;
}

/// Takes the nodes that the signature lists, and then the other Placeholders, out of the graph.
std::vector<Declaration> take_inputs(GraphModel& model) {
  std::vector<NodeDef>& nodes = model.graph.nodes;
  std::vector<Declaration> inputs;
  for (const SignatureEntry& entry : model.inputs) {
    const auto node = std::ranges::find(nodes, entry.edge.node, &NodeDef::name);
    if (node == nodes.end()) continue;
    inputs.push_back(declaration_of(*node, entry.shape));
    nodes.erase(node);
  }
  std::set<std::string> read;
  for (const NodeDef& node : nodes) {
    for (const Edge& edge : node.inputs) read.insert(edge.node);
  }
  const auto is_placeholder = [](const NodeDef& node) { return node.op == "Placeholder"; };
  for (const NodeDef& node : nodes) {
    if (is_placeholder(node) && (model.inputs.empty() || read.contains(node.name))) {
      inputs.push_back(declaration_of(node, std::nullopt));
    }
  }
  std::erase_if(nodes, is_placeholder);
  return inputs;
}

/// The signature's outputs or, without one, the nodes that nothing follows.
std::vector<Edge> default_outputs(const GraphModel& model) {
  std::vector<Edge> outputs;
  for (const SignatureEntry& entry : model.outputs) outputs.push_back(entry.edge);
  if (!outputs.empty()) return outputs;
  std::set<std::string> followed;
  for (const NodeDef& node : model.graph.nodes) {
    for (const Edge& edge : node.inputs) followed.insert(edge.node);
    for (const Edge& edge : node.controls) followed.insert(edge.node);
  }
  for (const NodeDef& node : model.graph.nodes) {
    if (!followed.contains(node.name) && node.op != "NoOp" && node.op != "Assert") outputs.push_back({node.name});
  }
  return outputs;
}

/// The name of each output's port, by its value's. TensorFlow.js calls an output by its node's name alone; that gives
/// way only where a node has several.
std::map<std::string, std::string> port_names(const std::vector<Edge>& outputs) {
  std::map<std::string, std::string> names;
  for (const Edge& output : outputs) {
    const bool has_sibling = std::ranges::any_of(
        outputs, [&](const Edge& other) { return other.node == output.node && other.output != output.output; });
    names[output.value_name()] = has_sibling ? output.value_name() : output.node;
  }
  return names;
}

/// Leaves out the nodes that no result reads or waits for, and so the assertions of a tail that is cut off.
void keep_ancestors(GraphDef& graph) {
  std::map<std::string, const NodeDef*> unseen;
  for (const NodeDef& node : graph.nodes) unseen[node.name] = &node;
  std::vector<Edge> pending = graph.results;
  while (!pending.empty()) {
    const auto found = unseen.extract(pending.back().node);
    pending.pop_back();
    if (found.empty()) continue;
    for (const auto* edges : {&found.mapped()->inputs, &found.mapped()->controls})
      pending.insert(pending.end(), edges->begin(), edges->end());
  }
  std::erase_if(graph.nodes, [&](const NodeDef& node) { return unseen.contains(node.name); });
}

Graph import_graph_model(GraphModel source, ImportOptions options) {
  std::vector<Edge>& results = source.graph.results;
  const std::vector<Declaration> inputs = take_inputs(source);
  if (options.outputs.empty()) results = default_outputs(source);
  std::map<std::string, std::string> names = port_names(results);
  for (std::string& name : options.outputs) {
    results.push_back(Edge::parse(name));
    names[results.back().value_name()] = name;
    name = results.back().value_name();
  }

  if (!options.outputs.empty()) keep_ancestors(source.graph);

  Model model{.graph = nest(source.graph, source.functions)};
  model.graph.inputs = inputs;
  Graph graph = import_model(std::move(model), tensorflow::tensorflow_operators(), options);
  for (Port& output : graph.outputs) output.name = names.at(output.name);
  return graph;
}

}  // namespace
}  // namespace tfjs

bool is_tfjs_model(const Reader& reader, const std::string& path) {
  if (tfjs::model_file(reader, path).ends_with(".json") || tfjs::is_saved_model(reader, path)) return true;
  const std::string head = read_head(*reader.open(path));
  // Whitespace, and the bytes of a byte order mark.
  const std::size_t start = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != std::string::npos && head[start] == '{';
}

Graph import_tfjs(const Reader& reader, const std::string& path, const ImportOptions& options) {
  if (tfjs::is_saved_model(reader, path)) refuse("{} {}", path, kSavedModelAdvice);
  return tfjs::import_graph_model(tfjs::read_graph_model(reader, tfjs::model_file(reader, path)), options);
}

}  // namespace webkiln
