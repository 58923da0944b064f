#pragma once

#include "transpiler/onnx/operator_set.h"

namespace webkiln::tfjs {

/// `lowering`, on a node whose attributes that cannot change its result count as read. Any other that the lowering
/// leaves unread refuses the compile.
Lowering ignoring_annotations(Lowering lowering);

}  // namespace webkiln::tfjs
