#pragma once

#include <optional>
#include <vector>

#include "transpiler/import/call.h"

// Operands that hold several values, on their way through branches and loops.

namespace webkiln {

/// The Stack of the slices of `slices` along its first axis.
Operand stack_of(Value slices, std::optional<DType> type);
/// A sequence as a Stack. Its items must have one shape; if there are none, they would be like those of `like`.
Operand as_stack(Builder& b, const Operand& sequence, const Operand& like);

/// Whether two operands hold as many values in the same arrangement, whatever their shapes.
bool have_same_form(const Operand& first, const Operand& second);
/// Every value that the operands hold, in order.
std::vector<Value> values_in(const std::vector<Operand>& operands);
/// The opposite of `values_in`: operands of the same form that hold `values`.
std::vector<Operand> with_values(std::vector<Operand> operands, const std::vector<Value>& values);

}  // namespace webkiln
