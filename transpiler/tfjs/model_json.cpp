#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "transpiler/import/file_kind.h"
#include "transpiler/import/node_error.h"
#include "transpiler/import/text_file.h"
#include "transpiler/support/hash.h"
#include "transpiler/tfjs/graph_def.h"
#include "transpiler/tfjs/weights.h"

// model.json holds a GraphDef in protobuf's JSON mapping, which leaves out every field that has its default value.

namespace webkiln::tfjs {
namespace {

/// Ordered, since a signature's order is that of the model's inputs and outputs.
using Json = nlohmann::ordered_json;
using Weights = std::map<std::string, Weight>;

/// The member, or a null, which has no members and no items.
const Json& member(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object.at(key) : absent;
}

/// The library's message without its "[json.exception...]".
std::string_view reason(const Json::exception& error) {
  const std::string_view message = error.what();
  constexpr std::size_t kLongest = 300;
  return message.substr(message.find(' ') + 1, kLongest);
}

Json parse(const File& file) {
  const std::string source = read_source(file);
  check_bracket_depth(file.path(), source);
  return Json::parse(source);
}

/// 64-bit integers are written as strings.
std::int64_t integer_of(const Json& json) {
  if (json.is_null()) return 0;
  // The library would cast such a number without looking at it.
  if (json.is_number_float() && std::fabs(json.get<double>()) >= 0x1p63) refuse("{} is too large", json.get<double>());
  if (!json.is_string()) return json.get<std::int64_t>();
  const auto& digits = json.get_ref<const std::string&>();
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (problem != std::errc() || end != digits.data() + digits.size()) refuse("\"{}\" is not an integer", digits);
  return value;
}

/// So are "Infinity" and "NaN".
double real_of(const Json& json) {
  if (!json.is_string()) return json.get<double>();
  const auto& digits = json.get_ref<const std::string&>();
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  if (digits.empty() || *end != '\0') refuse("\"{}\" is not a number", digits);
  return value;
}

/// Base64, or from early converters a list of bytes.
std::string bytes_of(const Json& json) {
  std::string bytes;
  if (json.is_array()) {
    for (const Json& byte : json) bytes.push_back(static_cast<char>(integer_of(byte)));
    return bytes;
  }
  const std::optional<std::string> decoded = from_base64(json.get<std::string>());
  if (!decoded) refuse("the string \"{}\" is not in base64", json.get<std::string>());
  bytes = *decoded;
  bytes.erase(bytes.find_last_not_of('\0') + 1);
  return bytes;
}

/// Early converters wrote a type's number.
std::string type_of(const Json& json) {
  if (json.is_string()) return json.get<std::string>();
  constexpr std::array kNames{"DT_INVALID", "DT_FLOAT",  "DT_DOUBLE",    "DT_INT32", "DT_UINT8", "DT_INT16",
                              "DT_INT8",    "DT_STRING", "DT_COMPLEX64", "DT_INT64", "DT_BOOL"};
  const auto code = static_cast<std::uint64_t>(integer_of(json));
  return code < kNames.size() ? kNames[code] : std::to_string(code);
}

template <typename Item>
std::vector<Item> list_of(const Json& json, Item (*read)(const Json&)) {
  std::vector<Item> items;
  for (const Json& item : json) items.push_back(read(item));
  return items;
}

std::string string_of(const Json& json) { return json.get<std::string>(); }

std::optional<Integers> extents_of(const Json& shape) {
  if (shape.is_null() || member(shape, "unknownRank") == true) return std::nullopt;
  return list_of(member(shape, "dim"), +[](const Json& dim) { return integer_of(member(dim, "size")); });
}

/// Nothing for an empty list, a shape of unknown rank, and kinds that no lowering reads.
std::optional<ModelAttribute> attribute_of(const Json& json) {
  if (json.contains("i")) return Attribute(integer_of(json.at("i")));
  if (json.contains("b")) return Attribute(std::int64_t{json.at("b").get<bool>() ? 1 : 0});
  if (json.contains("f")) return Attribute(real_of(json.at("f")));
  if (json.contains("s")) return Attribute(bytes_of(json.at("s")));
  if (json.contains("type")) return Attribute(type_of(json.at("type")));
  if (json.contains("func")) return AttributeReference{string_of(json.at("func").at("name"))};
  if (const auto extents = extents_of(member(json, "shape"))) return Attribute(*extents);
  const Json& list = member(json, "list");
  if (!member(list, "i").empty()) return Attribute(list_of(list.at("i"), integer_of));
  if (!member(list, "f").empty()) return Attribute(list_of(list.at("f"), real_of));
  if (!member(list, "s").empty()) return Attribute(list_of(list.at("s"), bytes_of));
  return std::nullopt;
}

/// Inside a function an edge is "node:argument:index", which counts from the start of one named output.
Edge edge_of(const Json& json) {
  Edge edge = Edge::parse(json.get_ref<const std::string&>());
  const std::size_t colon = edge.node.find(':');
  if (colon == std::string::npos) return edge;
  const std::string argument = edge.node.substr(colon + 1);
  edge.node.resize(colon);
  for (const std::string_view second : {"indices", "selected_scores", "output_true", "flow"}) {
    if (argument == second) ++edge.output;
  }
  if (argument == "valid_outputs") edge.output = kValidOutputs;
  return edge;
}

NodeDef node_of(const Json& json, const Weights& weights) {
  NodeDef node{.name = string_of(json.at("name")), .op = string_of(json.at("op"))};
  try {
    for (const Edge& edge : list_of(member(json, "input"), edge_of)) {
      (edge.is_control ? node.controls : node.inputs).push_back(edge);
    }
    for (const auto& [key, value] : member(json, "attr").items()) {
      if (auto attribute = attribute_of(value)) node.attributes.emplace(key, std::move(*attribute));
    }
  } catch (const Json::exception& error) {
    throw NodeError(Fault::Model, node.name, node.op, text("it is malformed: {}", reason(error)));
  } catch (const Error& error) {
    throw NodeError(error.fault(), node.name, node.op, error.what());
  }
  if (node.op != "Const") return node;
  const auto weight = weights.find(node.name);
  node.attributes = weight != weights.end() ? weight->second
                                            : Weight{{"value", Unusable{"the weights manifest has no entry for it"}}};
  return node;
}

std::vector<NodeDef> nodes_of(const Json& json, const Weights& weights) {
  std::vector<NodeDef> nodes;
  for (const Json& node : json) nodes.push_back(node_of(node, weights));
  return nodes;
}

GraphDef function_of(const Json& json, const Weights& weights) {
  GraphDef function{.nodes = nodes_of(member(json, "nodeDef"), weights)};
  const Json& signature = json.at("signature");
  for (const Json& argument : member(signature, "inputArg")) function.parameters.push_back(argument.at("name"));
  for (const Json& argument : member(signature, "outputArg")) {
    function.results.push_back(edge_of(json.at("ret").at(string_of(argument.at("name")))));
  }
  return function;
}

WeightSpec weight_of(const Json& json) {
  WeightSpec weight{.name = string_of(json.at("name")),
                    .shape = list_of(json.at("shape"), integer_of),
                    .dtype = string_of(json.at("dtype"))};
  const Json& quantization = member(json, "quantization");
  weight.storage = quantization.is_null() ? weight.dtype : string_of(quantization.at("dtype"));
  if (!quantization.is_null() && weight.storage != "float16") {
    weight.scale = quantization.at("scale").get<double>();
    weight.min = quantization.at("min").get<double>();
  }
  return weight;
}

WeightGroup group_of(const Json& json) {
  return {.shards = list_of(json.at("paths"), string_of), .weights = list_of(json.at("weights"), weight_of)};
}

std::vector<SignatureEntry> entries_of(const Json& json) {
  std::vector<SignatureEntry> entries;
  for (const auto& [key, entry] : json.items()) {
    entries.push_back({.edge = Edge::parse(entry.contains("name") ? string_of(entry.at("name")) : key),
                       .shape = extents_of(member(entry, "tensorShape"))});
  }
  return entries;
}

void require_graph_model(const Json& json, const std::string& path) {
  const Json& topology = member(json, "modelTopology");
  if (topology.contains("node")) return;
  if (member(json, "format") == "layers-model" || topology.contains("model_config") ||
      topology.contains("class_name")) {
    refuse(
        "{} is a TensorFlow.js layers model, but webkiln compiles graph models; convert it with\n  "
        "tensorflowjs_converter --input_format=tfjs_layers_model --output_format=tfjs_graph_model {} FOLDER",
        path, path);
  }
  if (json.contains("class_name")) {
    refuse(
        "{} is the configuration of a Keras model, without weights; save the whole model and convert it with\n  "
        "tensorflowjs_converter --input_format=keras --output_format=tfjs_graph_model MODEL.h5 FOLDER",
        path);
  }
  refuse("{} is JSON, but not a TensorFlow.js graph model: it has no nodes under \"modelTopology\"", path);
}

GraphModel model_of(const Json& json, const Reader& reader, const std::string& path) {
  require_graph_model(json, path);
  const Weights weights = read_weights(reader, path, list_of(member(json, "weightsManifest"), group_of));
  const Json& topology = json.at("modelTopology");
  const Json& overriding = member(member(json, "userDefinedMetadata"), "signature");
  const Json& signature = overriding.is_null() ? member(json, "signature") : overriding;
  GraphModel model{.graph = {.nodes = nodes_of(topology.at("node"), weights)},
                   .inputs = entries_of(member(signature, "inputs")),
                   .outputs = entries_of(member(signature, "outputs"))};
  for (const Json& function : member(member(topology, "library"), "function")) {
    model.functions[string_of(function.at("signature").at("name"))] = function_of(function, weights);
  }
  return model;
}

}  // namespace

GraphModel read_graph_model(const Reader& reader, const std::string& path) {
  const FileRef file = reader.open(path);
  const std::string head = read_head(*file);
  if (head.empty()) refuse("{} is empty; convert or download the model again", path);
  if (const auto mistake = download_mistake(head)) refuse("{} {}", path, *mistake);
  if (const auto format = foreign_format(head)) refuse("{} {}", path, *format);
  try {
    return model_of(parse(*file), reader, path);
  } catch (const Json::parse_error& error) {
    refuse("{} is truncated, or is not valid JSON\n  {}", path, reason(error));
  } catch (const Json::exception& error) {
    refuse("{} is not a well-formed TensorFlow.js graph model\n  {}", path, reason(error));
  }
}

}  // namespace webkiln::tfjs
