#pragma once

#include "transpiler/import/operator_set.h"

namespace webkiln::tensorflow {

/// The rows of every family.
OperatorSet tensorflow_operators();

/// The lowering of the operator of this type, for a format that has it under another name. It gets the caller's
/// attributes, and these.
Lowering borrowed(const std::string& type, decltype(Call::attributes) attributes = {});

}  // namespace webkiln::tensorflow
