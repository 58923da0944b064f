#pragma once

#include <string>

#include "codegen/statements/statement.h"

namespace webkiln {

/// The kernel in C++, with the vector types and functions of templates/cpu. Its callbacks are lambdas.
std::string print_cpp(const code::KernelBody& kernel);

/// How that text reads a slot of its meta buffer.
std::string cpp_meta_slot(int slot);

}  // namespace webkiln
