#pragma once

#include <string>
#include <vector>

#include "codegen/tools.h"

namespace webkiln {

/// `Tools::build_kernels`, with the Clang on this machine. The library's objects are cached by content.
std::vector<std::string> build_kernels(const KernelBuild& build);

}  // namespace webkiln
