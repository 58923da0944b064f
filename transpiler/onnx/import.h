#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "transpiler/ir/graph.h"
#include "transpiler/onnx/operator_set.h"

namespace webkiln {

/// What the user fixes about a model. A name that the model lacks is a usage Error.
struct ImportOptions {
  /// Extents by input name. A negative extent leaves that axis as the model declares it.
  std::map<std::string, std::vector<std::int64_t>> shapes;
  /// Values of named dimensions.
  std::map<std::string, std::int64_t> dims;
  /// What to tune for, by the names of dimensions that stay dynamic.
  std::map<std::string, std::int64_t> typical;
  /// Inputs that become constants. The data is converted to the input's type.
  std::map<std::string, Tensor> constants;
  /// Values to cut the graph at. Empty keeps the model's outputs.
  std::vector<std::string> outputs;
  /// Operators beside the built-in ones, which they override.
  std::vector<Operator> custom_operators;
};

/// Reads a binary or text ONNX model and lowers it to the IR.
Graph import_onnx(const std::filesystem::path& path, const ImportOptions& options = {});

struct NamedTensor {
  std::string name;
  /// In the file's own type, which may be storage-only, such as Float16.
  Tensor data;
  /// The elements of a tensor of strings, whose `data` only has their shape.
  std::vector<std::string> strings;
};

/// Reads a serialised TensorProto, the format of ONNX's test data.
NamedTensor read_tensor_proto(const std::filesystem::path& path);

}  // namespace webkiln
