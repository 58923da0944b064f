#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "transpiler/import/call.h"

// A model as plain data, whatever its file format: a graph of nodes that name the values they read and write.

namespace webkiln {

struct ModelGraph;

/// In a function's body, stands for an attribute of the call.
struct AttributeReference {
  std::string name;
};

/// Something that webkiln cannot represent, such as a tensor of complex numbers. It is an error only if it is needed.
struct Unusable {
  std::string reason;
};

using ModelAttribute = std::variant<Attribute, std::shared_ptr<ModelGraph>, AttributeReference, Unusable>;

struct ModelNode {
  std::string name;
  std::string domain;
  std::string type;
  /// Tells apart functions of one domain and type.
  std::string overload;
  /// An empty name leaves the input or output out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, ModelAttribute> attributes;
  /// As in Call.
  std::int64_t version = 1;

  [[nodiscard]] bool defines(const std::string& value) const { return std::ranges::count(outputs, value) > 0; }
};

struct DeclaredExtent {
  std::optional<std::int64_t> value;
  std::string name;
};

/// What a graph says about one of its inputs or outputs.
struct Declaration {
  std::string name;
  /// False for a sequence, a map or an optional.
  bool is_tensor = true;
  /// Nothing where it is not given.
  std::variant<std::monostate, DType, Unusable> type;
  std::optional<std::vector<DeclaredExtent>> shape;
  /// For a tensor of strings. An input lists those that the model tells apart.
  std::optional<std::vector<std::string>> strings;
};

/// The nodes may be in any order. A weight is a node too, with its Tensor as an attribute.
struct ModelGraph {
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<ModelNode> nodes;
  /// Values to compute though no output needs them, because computing them may reject the run.
  std::vector<std::string> effects;
};

/// An operator that is defined by a graph of others.
struct ModelFunction {
  ModelGraph body;
  std::map<std::string, ModelAttribute> defaults;
};

struct FunctionName {
  std::string domain;
  std::string type;
  std::string overload;
  bool operator<(const FunctionName& other) const {
    return std::tie(domain, type, overload) < std::tie(other.domain, other.type, other.overload);
  }
};

struct Model {
  ModelGraph graph;
  std::map<FunctionName, ModelFunction> functions;
};

}  // namespace webkiln
