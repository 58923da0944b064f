#pragma once

#include <string>

#include "codegen/statements/features.h"
#include "codegen/statements/statement.h"

namespace webkiln {

/// JavaScript has no vectors.
inline constexpr code::Features kJsFeatures;

/// The kernel as a function that calls those of templates/js. 64-bit integers are BigInts, and Float32 sums and
/// products round as they would anywhere else.
std::string print_js(const code::KernelBody& kernel);

}  // namespace webkiln
