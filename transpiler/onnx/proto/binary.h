#pragma once

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>

#include "transpiler/support/reader.h"

namespace webkiln {

struct FilePart {
  std::int64_t offset = 0;
  std::int64_t length = 0;
};

/// Where the elements of a tensor lie, as they would in `raw_data`, if they were left in the file.
using Payloads = std::map<const onnx::TensorProto*, FilePart>;

/// Parses a binary model but for the elements of its large tensors, which protobuf would read into memory.
/// False if the file is malformed.
bool parse_without_weights(const File& file, onnx::ModelProto& model, Payloads& payloads);

}  // namespace webkiln
