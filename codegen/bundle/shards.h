#pragma once

#include <functional>
#include <string_view>

#include "codegen/artifacts.h"

namespace webkiln {

/// Cuts the weights, end to end, into files that download in parallel and fit every common host's limit of 25 MiB.
/// This is where deferred weights are read, and only a piece of one is in memory at a time.
void for_each_shard(const Artifacts& artifacts, const std::function<void(std::string_view contents)>& take);

}  // namespace webkiln
