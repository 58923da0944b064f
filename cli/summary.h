#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "codegen/bundle/report_json.h"

// What `compile` and `inspect` say about a bundle.

namespace webkiln {

/// A line for each step that the backend leaves to the CPU: the nodes, and why.
std::vector<std::string> describe_fallbacks(const BackendArtifacts& backend);

/// The sizes that the figures for memory and arithmetic assume, as in "n = 128". Empty if they assume none.
std::string describe_assumptions(const Provenance& provenance);

void print_summary(const std::filesystem::path& folder, const Report& report);
Json summary_json(const std::filesystem::path& folder, const Report& report);

}  // namespace webkiln
