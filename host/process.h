#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace webkiln {

/// Looks beside the native program, where a package puts its tools, and then on PATH.
std::optional<std::string> find_program(std::string_view name);

/// Each program that is run finds this one's stderr here, for showing its progress.
inline constexpr int kTerminalDescriptor = 3;

/// A program and its arguments. No shell reads them.
struct Command {
  std::string program;
  std::vector<std::string> arguments;
  /// Puts what it writes to stderr in the outcome's `errors`, and not in its `output`.
  bool separates_errors = false;

  [[nodiscard]] Command with(const std::vector<std::string>& more) const {
    Command longer = *this;
    longer.arguments.insert(longer.arguments.end(), more.begin(), more.end());
    return longer;
  }
};

struct Outcome {
  /// The exit code, or 128 plus the signal that ended the process.
  int status = 0;
  /// What it wrote to stdout and stderr.
  std::string output;
  std::string errors;
};

/// Runs the commands, at most one a core at a time, and gives their outcomes in the same order. Each finds the programs
/// beside its own first on PATH. A program that cannot start is a tool Error.
std::vector<Outcome> run_processes(const std::vector<Command>& commands);
inline Outcome run_process(const Command& command) { return run_processes({command}).front(); }

/// What runs the commands of runtime/commands, given the words that a user would type after `webkiln`. It may unpack
/// files into the empty `folder`. Without Node, it is a tool Error.
Command node_command(const std::string& folder);

/// Runs one of those, and ends this program with its exit code. If Node itself crashes or is killed, that is a tool
/// Error.
[[noreturn]] void hand_over_to_node(const std::vector<std::string>& words);

}  // namespace webkiln
