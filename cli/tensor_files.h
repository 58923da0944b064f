#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "transpiler/ir/tensor.h"

namespace webkiln {

/// The tensor in the file of this name, or else the scalar that it spells.
Tensor read_tensor(const std::string& word);

/// The values of an option such as --const, by name. Each is a .npy file, a TensorProto or a number. Whatever cannot be
/// read is a usage Error.
std::map<std::string, Tensor> read_tensors(std::string_view option, const std::vector<std::string>& words);

}  // namespace webkiln
