#pragma once

#include <memory>

#include "codegen/target.h"
#include "codegen/tools.h"

namespace webkiln {

/// C++ kernels, built by Emscripten into a plain and a relaxed SIMD module.
std::unique_ptr<Target> make_wasm_target(const Tools& tools);

}  // namespace webkiln
