#pragma once

#include <onnx/onnx_pb.h>

#include "transpiler/onnx/model.h"
#include "transpiler/onnx/proto/binary.h"

// From protobuf's messages to plain data. Each takes the bytes of tensors out of its message as it goes, so that they
// are never in memory twice.

namespace webkiln {

/// Where a message came from. ONNX's own functions come from no file.
struct MessageSource {
  const Reader* reader = nullptr;
  FileRef file;
  Payloads payloads;
};

Tensor convert_tensor(onnx::TensorProto& tensor, const MessageSource& source);
ModelAttribute convert_attribute(onnx::AttributeProto& attribute, const MessageSource& source);
/// `outer` has the versions of the domains that the function does not import itself.
ModelFunction convert_function(onnx::FunctionProto& function, const MessageSource& source, const Opsets& outer);
OnnxModel convert_model(onnx::ModelProto& model, const MessageSource& source);

}  // namespace webkiln
