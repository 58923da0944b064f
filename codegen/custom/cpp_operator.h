#pragma once

#include <string>

#include "codegen/tools.h"
#include "transpiler/ir/custom.h"

namespace webkiln {

/// A user's C++ kernel, between the declarations and the entry point for operands of these `types`.
std::string cpp_operator_source(const CustomCall& call, const std::vector<DType>& types);

/// Builds that source into a wasm module of its own, with the C and C++ libraries, and wraps it as a JavaScript kernel.
/// So every backend can call it, and the built-in kernels stay free of those libraries.
std::string build_cpp_operator(const CustomCall& call, const std::string& source, const Tools& tools);

}  // namespace webkiln
