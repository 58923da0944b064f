#pragma once

#include <string>
#include <vector>

#include "transpiler/builder/builder.h"

namespace webkiln {

/// NumPy's einsum, as matrix products of the operands from left to right.
Value einsum(Builder& b, std::string equation, const std::vector<Value>& operands);

}  // namespace webkiln
