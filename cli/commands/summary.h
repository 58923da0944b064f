#pragma once

#include <filesystem>

#include "codegen/bundle/report.h"

// What `compile` and `inspect` say about a bundle.

namespace webkiln {

void print_summary(const std::filesystem::path& folder, const Report& report);

}  // namespace webkiln
