#pragma once

#include <string>
#include <string_view>

#include "transpiler/ir/tensor.h"

namespace webkiln {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Reads NumPy's format, in versions 1 to 3, either byte order and either axis order. Bad data is a usage Error.
Tensor parse_npy(std::string_view contents);
std::string to_npy(const Tensor& tensor);

}  // namespace webkiln
