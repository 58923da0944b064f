#pragma once

#include <string_view>

#include "transpiler/ir/dtype.h"

namespace webkiln::tensorflow {

/// The operator table's domain for TensorFlow's operators.
inline constexpr const char* kDomain = "tensorflow";

/// The type in which TensorFlow.js holds one of TensorFlow's: Float32, Int32 or Bool.
DType dtype_named(std::string_view name);

}  // namespace webkiln::tensorflow
