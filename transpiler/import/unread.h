#pragma once

#include "transpiler/import/call.h"

namespace webkiln {

/// Refuses a call, once it is lowered, if it has an attribute or an input that its lowering never read. The result
/// would otherwise be that of another operator than the model's.
void refuse_unread(const Call& call);

}  // namespace webkiln
