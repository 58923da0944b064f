#pragma once

#include <cstdint>
#include <variant>

#include "transpiler/import/model.h"

namespace webkiln {

/// The type with this code in ONNX's TensorProto.DataType, or why there is none, as for string.
std::variant<DType, Unusable> element_type(std::int64_t code);
/// The same, with a model Error where there is none.
DType dtype_from_code(std::int64_t code);
int code_of(DType type);

}  // namespace webkiln
