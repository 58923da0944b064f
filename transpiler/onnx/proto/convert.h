#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>

#include "transpiler/onnx/model.h"

// From protobuf's messages to plain data. Each takes the bytes of tensors out of its message as it goes, so that a
// model is never in memory twice. `file` is the file that held the message: external data lies beside it.

namespace webkiln {

Tensor convert_tensor(onnx::TensorProto& tensor, const std::filesystem::path& file);
ModelAttribute convert_attribute(onnx::AttributeProto& attribute, const std::filesystem::path& file);
/// `outer` has the versions of the domains that the function does not import itself.
ModelFunction convert_function(onnx::FunctionProto& function, const std::filesystem::path& file, const Opsets& outer);
OnnxModel convert_model(onnx::ModelProto& model, const std::filesystem::path& file);

}  // namespace webkiln
