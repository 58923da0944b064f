#pragma once

#include <string>
#include <vector>

namespace webkiln {

/// Carries out what a user typed after `webkiln`, prints any error, and gives the exit code.
int run_program(const std::vector<std::string>& words);

}  // namespace webkiln
