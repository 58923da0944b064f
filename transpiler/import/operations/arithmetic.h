#pragma once

#include <vector>

#include "transpiler/builder/builder.h"

// Elementwise operations that take more than a scalar formula. Their operands broadcast.

namespace webkiln {

Value sum_of(Builder& b, const std::vector<Value>& terms);
/// The Min or the Max.
Value extreme_of(Builder& b, Op extreme, const std::vector<Value>& inputs);
/// It has the divisor's sign or, if the division `truncates`, the dividend's.
Value remainder_of(Builder& b, Value dividend, Value divisor, bool truncates);
/// In the type of `base`, whatever that of `exponent`.
Value power_of(Builder& b, Value base, Value exponent);
Value where(Builder& b, Value condition, Value if_true, Value if_false);

}  // namespace webkiln
