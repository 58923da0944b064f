#pragma once

#include "transpiler/import/call.h"

// A tensor list or a tensor array is a tensor that has its items along the first axis. Until the first write tells
// their shape it is blank: a sequence that holds one vector as long as the list.

namespace webkiln::tensorflow {

bool is_blank_list(const Operand& operand);
/// A blank list as zeros, given the shape and the type of its items.
Value zeroed_list(Builder& b, const Operand& blank, const Shape& item_shape, DType type);

}  // namespace webkiln::tensorflow
