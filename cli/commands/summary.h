#pragma once

#include <string>

#include "codegen/bundle/report.h"

// What `compile` and `inspect` say about a bundle.

namespace webkiln {

void print_summary(const std::string& folder, const Report& report);

}  // namespace webkiln
