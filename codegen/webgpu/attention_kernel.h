#pragma once

#include "codegen/kernel.h"

namespace webkiln {

/// False if the values are too deep for a thread's registers.
bool has_attention_kernel(const Attention& attention);

/// The shader whose workgroups each take a tile of queries.
Launch attention_launch(const Graph& graph, const Node& node);

bool attention_stores_quads(const Attention& attention);

}  // namespace webkiln
