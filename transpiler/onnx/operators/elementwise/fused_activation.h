#pragma once

#include "transpiler/import/call.h"

namespace webkiln {

/// Applies the operator that the "activation" attribute of one of ONNX Runtime's fused nodes names.
Value fused_activation(Builder& b, const Call& call, Value source);

}  // namespace webkiln
