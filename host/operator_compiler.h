#pragma once

#include <string>

#include "transpiler/ir/custom.h"

namespace webkiln {

/// `Tools::build_operator`, with the Emscripten on this machine. A mistake in the kernel is a model Error.
std::string build_operator(const KernelFile& kernel, const std::string& source);

}  // namespace webkiln
