#pragma once

#include <string>
#include <vector>

#include "transpiler/import/options.h"
#include "transpiler/ir/graph.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// Reads a binary or text ONNX model and lowers it to the IR.
Graph import_onnx(const Reader& reader, const std::string& path, const ImportOptions& options = {});

struct OnnxModel;
/// The same, for a model that has been read.
Graph import_onnx(OnnxModel source, const ImportOptions& options);

struct NamedTensor {
  std::string name;
  /// In the file's own type, which may be storage-only, such as Float16.
  Tensor data;
  /// The elements of a tensor of strings, whose `data` only has their shape.
  std::vector<std::string> strings;
};

/// Reads a serialised TensorProto, the format of ONNX's test data.
NamedTensor read_tensor_proto(const Reader& reader, const std::string& path);

}  // namespace webkiln
