#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/locate.h"

namespace webkiln {

/// What `check` found on one backend, about one set of data or one budget.
struct Finding {
  std::string backend;
  std::string name;
  bool passed = false;
  /// A line for each thing that is wrong, or what was measured.
  std::vector<std::string> details;
  std::optional<double> largest_error;
  std::optional<Location> location;
};

bool all_passed(const std::vector<Finding>& findings);
void print_findings(const std::vector<Finding>& findings, Format format);
std::string to_junit(const std::vector<Finding>& findings, const std::string& suite);

}  // namespace webkiln
