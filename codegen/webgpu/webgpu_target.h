#pragma once

#include <memory>

#include "codegen/target.h"

namespace webkiln {

std::unique_ptr<Target> make_webgpu_target(const Graph& graph, const TargetOptions& options);

}  // namespace webkiln
