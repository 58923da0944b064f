#pragma once

#include <memory>

#include "codegen/target.h"
#include "codegen/tools.h"

namespace webkiln {

/// The wasm backend's kernels, built by Clang into a Node-API addon for each instruction set of the architecture.
std::unique_ptr<Target> make_native_target(Architecture architecture, const Tools& tools);

}  // namespace webkiln
