#pragma once

#include "transpiler/builder/builder.h"

namespace webkiln {

/// From `wins` [rows, classes, classes], the chance that each class beats each other one, to probabilities
/// [rows, classes]. This is the second method of Wu, Lin and Weng (2004). It stops as early as libsvm does, since
/// scikit-learn's answers differ from the exact ones in the third digit.
Value coupled_probabilities(Builder& b, Value wins);

}  // namespace webkiln
