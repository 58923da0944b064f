#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln::tflite {

/// The rows of every family.
OperatorSet tflite_operators();

}  // namespace webkiln::tflite
