#pragma once

#include <string>

#include "host/process.h"

// How the native program gives its terminal to another.

namespace webkiln {

/// The running program.
std::string own_program();

/// Runs the command on this program's own terminal, and gives its status. A signal that asks this program to stop goes
/// to the command, and then ends this program too.
int run_in_foreground(const Command& command);

/// Makes this process the command, which so gets its terminal and its signals.
[[noreturn]] void replace_process(const Command& command);

}  // namespace webkiln
