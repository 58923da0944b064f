#pragma once

#include <set>
#include <vector>

#include "cli/test_data.h"
#include "codegen/bundle/report.h"

namespace webkiln {

/// The positions of the sets before which a bundle with state must be reset, because they were recorded from a fresh
/// state. A bundle can be given no other, so a set that neither does that nor follows the one before is a usage Error.
std::set<std::size_t> find_restarts(const std::vector<DataSet>& sets, const std::vector<StateReport>& states);

}  // namespace webkiln
