#pragma once

#include "transpiler/import/call.h"

namespace webkiln {

/// Counts as read the call's attributes that cannot change its result.
void ignore_hints(const Call& call);

}  // namespace webkiln
