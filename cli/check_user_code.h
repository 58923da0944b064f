#pragma once

#include "codegen/artifacts.h"

namespace webkiln {

/// Has Node parse users' JavaScript and Chromium compile their shaders. The first mistake is a model Error with the
/// user's file and line. What cannot be checked for want of a tool gets a warning.
void check_user_code(const Artifacts& artifacts);

}  // namespace webkiln
