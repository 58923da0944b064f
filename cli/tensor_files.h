#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "transpiler/ir/tensor.h"

namespace webkiln {

/// The values of an option such as --const, by name. Each is a .npy file, a TensorProto or a number. Whatever cannot be
/// read is a usage Error.
std::map<std::string, Tensor> read_tensors(std::string_view option, const std::vector<std::string>& words);

}  // namespace webkiln
