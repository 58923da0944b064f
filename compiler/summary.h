#pragma once

#include <cstddef>
#include <string>

#include "codegen/bundle/report_json.h"
#include "codegen/bundle/sizes.h"
#include "transpiler/support/reader.h"

namespace webkiln {

/// What `compile --json` says of the bundle in `folder`.
Json summary_json(const Reader& reader, ZlibSize zlib_size, const std::string& folder, const Report& report);

std::size_t kernel_count(const BackendArtifacts& backend);

/// The sizes that the figures for memory and arithmetic assume, as in "n = 128". Empty if they assume none.
std::string describe_assumptions(const Provenance& provenance);

}  // namespace webkiln
