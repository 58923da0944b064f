#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/bundle/report_json.h"
#include "codegen/tools.h"

// The commands of runtime/commands, as this program uses them. `words` are what a user would type after `webkiln`.

namespace webkiln {

/// Runs the command with --json, and gives what it printed. Its warnings and its error become this program's.
Json ask_node(const std::vector<std::string>& words);

/// The first mistake in each, according to `validate`.
std::vector<std::optional<Mistake>> find_mistakes(const std::vector<const UserCode*>& code);

}  // namespace webkiln
