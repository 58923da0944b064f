#pragma once

#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "codegen/bundle/report.h"

namespace webkiln {

/// How far one output moves when the weights shrink. Each figure is the worst over the sets of inputs.
struct WeightError {
  std::string output;
  double largest = 0;
  /// As a share of the output's largest value.
  double relative_largest = 0;
  double relative_rms = 0;
};

/// Runs the bundle just compiled beside one with the model's own weights, on the user's data or on made-up inputs.
/// Throws, before it runs anything, if made-up inputs would take too much memory.
std::vector<WeightError> measure_weight_error(const CompileArguments& arguments, const Report& report);

}  // namespace webkiln
