#pragma once

#include "transpiler/import/operator_set.h"

// Each family's table ends the source file of the same name. table.cpp lists them all, and gives the rows their domain.

namespace webkiln::tensorflow {

Operators arithmetic_operators();
Operators control_operators();
Operators list_operators();
Operators movement_operators();
Operators selection_operators();
Operators slicing_operators();
Operators window_operators();

}  // namespace webkiln::tensorflow
