#pragma once

#include <optional>

#include "codegen/kernel.h"

namespace webkiln {

/// One shader for an Attention, unless its values are too deep for a thread's registers.
std::optional<Launch> attention_launch(const Graph& graph, const Node& node);

bool attention_stores_quads(const Attention& attention);

}  // namespace webkiln
