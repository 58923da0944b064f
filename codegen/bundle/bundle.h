#pragma once

#include <string>

#include "codegen/artifacts.h"
#include "codegen/bundle/report.h"
#include "codegen/bundle/sink.h"

namespace webkiln {

/// Packs what `generate` made of `graph`, with the pieces of the runtime that it needs, as an ES module package.
/// The same arguments give the same bytes. An empty `package_name` gives one made from the contents.
Report write_bundle(const Sink& sink, const Graph& graph, const Artifacts& artifacts, const Provenance& provenance,
                    const std::string& package_name);

}  // namespace webkiln
