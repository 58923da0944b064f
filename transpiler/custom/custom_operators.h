#pragma once

#include <filesystem>

#include "transpiler/import/operator_set.h"

namespace webkiln {

/// The rows of the operator table that a manifest defines. An expression lowers to a Map, and kernels to a Custom node.
Operators read_custom_operators(const std::filesystem::path& manifest);

}  // namespace webkiln
