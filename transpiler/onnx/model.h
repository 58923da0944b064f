#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "transpiler/onnx/call.h"

// An ONNX model as plain data. Only the files under proto/ know protobuf.

namespace webkiln {

struct ModelGraph;

/// In a function's body, stands for an attribute of the call.
struct AttributeReference {
  std::string name;
};

/// Something that webkiln cannot represent, such as a tensor of strings. It is an error only if it is needed.
struct Unusable {
  std::string reason;
};

using ModelAttribute = std::variant<Attribute, std::shared_ptr<ModelGraph>, AttributeReference, Unusable>;

struct ModelNode {
  std::string name;
  std::string domain;
  std::string type;
  std::string overload;
  /// An empty name leaves the input or output out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, ModelAttribute> attributes;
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
  /// 0 where it is not given.
  int type_code = 0;
  std::optional<std::vector<DeclaredExtent>> shape;
};

/// Initialisers are Constant nodes here, and are not among the inputs.
struct ModelGraph {
  std::vector<Declaration> inputs;
  std::vector<Declaration> outputs;
  std::vector<ModelNode> nodes;
  /// Values to compute though no output needs them, because computing them may reject the run.
  std::vector<std::string> effects;
};

/// Versions by domain.
using Opsets = std::map<std::string, std::int64_t>;

struct ModelFunction {
  ModelGraph body;
  Opsets opsets;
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
  Opsets opsets;
  std::map<FunctionName, ModelFunction> functions;
  /// Inputs that have an initialiser. They are constants unless the user gives them another value.
  std::vector<Declaration> defaulted_inputs;
};

/// Reads a binary or a text model, with its external data.
Model read_model(const std::filesystem::path& path);

// ONNX defines some operators as functions of others. The first use of either of these loads all of ONNX's schemas.

bool has_standard_function(const std::string& domain, const std::string& type, std::int64_t opset);
/// The body for the attributes and the inputs of this call.
ModelFunction standard_function(const Builder& b, const Call& call);

}  // namespace webkiln
