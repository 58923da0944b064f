#pragma once

#include "transpiler/import/operator_set.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// The rows of the operator table that a manifest defines. An expression lowers to a Map, and kernels to a Custom node.
Operators read_custom_operators(const Reader& reader, const std::string& manifest);

}  // namespace webkiln
