#pragma once

#include "transpiler/import/call.h"

// The only tensors of strings are a classifier's labels. They are held as positions in `ValueInfo::strings`, so they
// can be moved about and given out, but not computed with.

namespace webkiln {

bool holds_strings(const Builder& b, const Operand& operand);

/// Refuses a call that has strings among its inputs from `first` on.
void refuse_strings(const Builder& b, const Call& call, std::size_t first = 0);

}  // namespace webkiln
