#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln {

/// The rows of every family.
const OperatorSet& onnx_operators();

}  // namespace webkiln
