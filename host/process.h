#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace webkiln {

/// The running program.
std::filesystem::path own_program();

/// Looks beside the running program, where a package puts its tools, and then on PATH.
std::optional<std::filesystem::path> find_program(std::string_view name);

/// A program and its arguments. No shell reads them.
struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  /// Puts what it writes to stderr in the outcome's `errors`, and not in its `output`.
  bool separates_errors = false;
};

struct Outcome {
  /// The exit code, or 128 plus the signal that ended the process.
  int status = 0;
  /// What it wrote to stdout and stderr.
  std::string output;
  std::string errors;
};

/// Runs the commands, one a core at a time, and gives their outcomes in the same order. Each finds the programs beside
/// its own first on PATH. A program that cannot start is a tool Error.
std::vector<Outcome> run_processes(const std::vector<Command>& commands);
Outcome run_process(const Command& command);

/// Runs the command on this program's own terminal, and gives its status. A signal that asks this program to stop goes
/// to the command, and then ends this program too.
int run_in_foreground(const Command& command);

/// Makes this process the command, which so gets its terminal and its signals.
[[noreturn]] void replace_process(const Command& command);

}  // namespace webkiln
