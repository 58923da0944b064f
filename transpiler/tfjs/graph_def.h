#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "transpiler/import/model.h"
#include "transpiler/support/reader.h"
#include "transpiler/tensorflow/types.h"

// A TensorFlow graph as plain data. Only model_json.cpp knows JSON.

namespace webkiln::tfjs {

using tensorflow::dtype_named;
using tensorflow::kDomain;

/// Where NonMaxSuppressionV5 gives its count. V4 gives it there as well as second, since functions ask for it by name.
inline constexpr int kValidOutputs = 2;

/// An output of a node, or the node itself where another only waits for it.
struct Edge {
  std::string node;
  int output = 0;
  bool is_control = false;

  /// Reads "node", "node:1" or "^node".
  static Edge parse(std::string_view spelling);
  /// The first output goes by the name of its node.
  [[nodiscard]] std::string value_name() const;
};

/// Among the attributes, a type is its name, as in "DT_FLOAT", a shape is a list, and a function is a reference.
struct NodeDef {
  std::string name;
  std::string op;
  std::vector<Edge> inputs;
  /// The nodes that it waits for.
  std::vector<Edge> controls;
  std::map<std::string, ModelAttribute> attributes;
};

/// The main graph, or a function.
struct GraphDef {
  std::vector<std::string> parameters;
  std::vector<NodeDef> nodes;
  std::vector<Edge> results;
};

struct SignatureEntry {
  Edge edge;
  /// Negative where an extent is dynamic.
  std::optional<Integers> shape;
};

struct GraphModel {
  GraphDef graph;
  std::map<std::string, GraphDef> functions;
  std::vector<SignatureEntry> inputs;
  std::vector<SignatureEntry> outputs;
};

/// Reads a model.json. Each Const gets its weight as attributes.
GraphModel read_graph_model(const Reader& reader, const std::string& path);

}  // namespace webkiln::tfjs
