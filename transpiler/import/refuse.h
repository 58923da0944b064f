#pragma once

#include "transpiler/support/error.h"

namespace webkiln {

/// Says what is wrong with the node that is being lowered. The importer adds its name and operator.
template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> pattern, const Args&... arguments) {
  throw Error(Fault::Model, format_arguments(pattern.str, fmt::make_format_args(arguments...)));
}

}  // namespace webkiln
