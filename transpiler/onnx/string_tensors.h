#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/onnx/operator_set.h"

// The only tensors of strings are a classifier's labels. They are held as positions in `ValueInfo::strings`, so they
// can be moved about and given out, but not computed with.

namespace webkiln {

/// TensorProto.DataType's code for strings.
inline constexpr std::int64_t kStringCode = 8;

bool holds_strings(const Builder& b, const Operand& operand);

/// Lowers a node that has an input of strings.
std::vector<Operand> lower_on_strings(Builder& b, const OperatorSet& operators, Call call);

}  // namespace webkiln
