#pragma once

#include "codegen/tools.h"

namespace webkiln {

/// Has the tools check users' JavaScript and shaders. The first mistake is a model Error with the user's file and line.
void check_user_code(const Artifacts& artifacts, const Tools& tools);

}  // namespace webkiln
