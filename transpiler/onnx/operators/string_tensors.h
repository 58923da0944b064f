#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln {

/// Lets the row's operator take tensors of strings, if it only measures them or moves their elements.
void allow_strings(Operator& row);

}  // namespace webkiln
