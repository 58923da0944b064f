#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codegen/bundle/report_json.h"
#include "codegen/tools.h"

// The commands of runtime/commands, which this program carries as a script and runs in Node. In each function, `words`
// are what a user would type after `webkiln`.

namespace webkiln {

/// Runs the command, and ends this program with its exit code. If Node itself crashes or is killed, that is a tool
/// Error.
[[noreturn]] void hand_over_to_node(const std::vector<std::string>& words);

/// Runs the command with --json, and gives what it printed. Its warnings and its error become this program's.
Json ask_node(const std::vector<std::string>& words);

/// The first mistake in each, according to `validate`.
std::vector<std::optional<Mistake>> find_mistakes(const std::vector<const UserCode*>& code);

}  // namespace webkiln
