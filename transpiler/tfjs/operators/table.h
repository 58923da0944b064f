#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln::tfjs {

/// The rows of every family.
OperatorSet tensorflow_operators();

}  // namespace webkiln::tfjs
