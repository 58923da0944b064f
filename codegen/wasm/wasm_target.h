#pragma once

#include <memory>

#include "codegen/target.h"

namespace webkiln {

/// Kernels over the library in templates/cpu, written and linked here into a plain and a relaxed SIMD module.
std::unique_ptr<Target> make_wasm_target();

}  // namespace webkiln
