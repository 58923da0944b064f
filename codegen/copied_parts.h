#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/kernel.h"

namespace webkiln {

/// Some columns of a template's result that a Map copies, and where they end up.
struct CopiedPart {
  Value source;
  Outlet outlet;
};

/// Gives the Gemm or the Depthwise that computes a value, or null.
using FindTemplate = std::function<const Node*(Value)>;

/// The parts of a Map that does nothing but copy and concatenate columns of templates' results, when its elements are
/// stored in `to`. Rows may change their order on the way.
std::optional<std::vector<CopiedPart>> copied_parts(const Graph& graph, const Node& map, const Destination& to,
                                                    const FindTemplate& find);

/// The batches, rows and columns of a Gemm or a Depthwise.
Shape template_extents(const Node& node);

}  // namespace webkiln
