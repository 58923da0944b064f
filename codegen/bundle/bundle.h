#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "codegen/artifacts.h"
#include "codegen/bundle/report.h"
#include "codegen/bundle/sink.h"
#include "codegen/bundle/task.h"

namespace webkiln {

/// What a bundle holds that does not follow from its graph.
struct BundleExtras {
  /// Empty gives one made from the contents.
  std::string package_name;
  /// Those of `Graph::remembered`, by position, that `truncate` sets.
  std::vector<std::size_t> cache_lengths;
  std::optional<Task> task;
};

/// Packs what `generate` made of `graph`, with the pieces of the runtime that it needs, as an ES module package.
/// The same arguments give the same bytes.
Report write_bundle(const Sink& sink, const Graph& graph, const Artifacts& artifacts, const Provenance& provenance,
                    const BundleExtras& extras);

}  // namespace webkiln
