#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "transpiler/import/model.h"
#include "transpiler/support/reader.h"

// An ONNX model as plain data. Only the files under proto/ know protobuf.

namespace webkiln {

/// The newest version of ai.onnx whose meanings the lowerings follow.
inline constexpr std::int64_t kNewestOpset = 29;

/// Versions by domain. Here, as in the nodes, the domain ai.onnx is the empty one.
using Opsets = std::map<std::string, std::int64_t>;

struct OnnxModel {
  /// Initialisers are Constant nodes, and are not among the inputs. A node's version is the opset of its domain.
  Model model;
  Opsets opsets;
  /// Inputs that have an initialiser. They are constants unless the user gives them another value.
  std::vector<Declaration> defaulted_inputs;
};

/// Reads a binary or a text model, with its external data.
OnnxModel read_model(const Reader& reader, const std::string& path);

// ONNX defines some operators as functions of others. The first use of either of these loads all of ONNX's schemas.

bool has_standard_function(const ModelNode& node);
/// The body for the attributes and the inputs of this call, in a model that imports `opsets`.
ModelFunction standard_function(const Builder& b, const Call& call, const Opsets& opsets);

}  // namespace webkiln
