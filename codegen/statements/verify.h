#pragma once

#include "codegen/statements/statement.h"

namespace webkiln::code {

/// Checks that every formula and statement has the types that formula.h and statement.h ask for, and that each variable
/// is defined once, before it is used, in a block that is still open. Anything else is a bug.
void verify(const Function& function);

/// Checks that the buffers, parameters and callbacks that its functions name are the kernel's.
void verify_references(const KernelBody& kernel);

}  // namespace webkiln::code
