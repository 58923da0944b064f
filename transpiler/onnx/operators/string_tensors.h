#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln {

/// Lets input 0 be a tensor of strings, if the row's operator only measures that input or moves its elements.
void allow_strings(Operator& row);

}  // namespace webkiln
