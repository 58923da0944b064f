#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/test_data.h"
#include "codegen/bundle/report.h"

namespace webkiln {

struct Location {
  /// Empty where no node is to blame, or none could be found.
  std::optional<Origin> node;
  std::string explanation;
};

/// Finds the first node at which a backend, whose `outputs` for `set` were wrong, parts from the reference interpreter.
///
/// It bisects the model: each probe compiles the nodes up to a cut, with every value that crosses the cut as an output.
/// The nodes before the cut fuse as they do in the bundle, so a fault that needs fusion still shows.
Location locate(const CheckArguments& arguments, const Report& report, const BackendReport& backend, const DataSet& set,
                const std::vector<NamedTensor>& outputs);

}  // namespace webkiln
