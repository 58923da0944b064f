#pragma once

#include "transpiler/import/call.h"

// A tensor of strings is held as Int64 positions in `ValueInfo::strings`. So it can be moved about, looked up by an
// encoder and given out, but not computed with.

namespace webkiln {

bool holds_strings(const Builder& b, const Operand& operand);

/// A constant of this shape.
Value string_constant(Builder& b, const std::vector<std::string>& elements, const std::vector<std::int64_t>& shape);

/// Makes `to` a tensor of the strings that `from` holds positions in.
void copy_strings(Builder& b, Value from, Value to);

/// The same tensors, as positions in one list.
std::vector<Value> with_shared_strings(Builder& b, std::vector<Value> tensors);

/// Int32, for each of the `strings`: the last place at which `keys` has it, or -1.
Value find_strings(Builder& b, Value strings, const std::vector<std::string>& keys);

/// Refuses a call that has strings among its inputs from `first` on.
void refuse_strings(const Builder& b, const Call& call, std::size_t first = 0);

}  // namespace webkiln
