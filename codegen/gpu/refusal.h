#pragma once

#include <optional>
#include <string>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Whether this is a 64-bit integer type.
bool is_wide(DType type);
/// Whether the operation gives a 64-bit integer that may not fit in 32 bits though its operands do.
bool can_grow(const Expr& expr);

/// Why no shader can be trusted with the node: it needs float64, or integers that are likely to pass 32 bits.
///
/// The runtime checks each 64-bit integer that it uploads. So copying, comparing and indexing with them is safe.
/// Offsets, counts and the like seldom grow that far; they stay on the GPU, under `guard_overflow`.
std::optional<std::string> shader_refusal(const Graph& graph, const Node& node);

}  // namespace webkiln
