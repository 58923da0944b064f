#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "codegen/bundle/report.h"

// What `compile` and `inspect` say about a bundle.

namespace webkiln {

/// A line for each step that the backend leaves to the CPU: the nodes, and why.
std::vector<std::string> describe_fallbacks(const BackendArtifacts& backend);

void print_summary(const std::filesystem::path& folder, const Report& report);

}  // namespace webkiln
