#pragma once

#include "codegen/wasm/value_graph.h"

namespace webkiln::wasm {

/// Writes the graph as code for wasm's stack machine. It drops what nothing uses, leaves on the stack what is used
/// only by the next step, and keeps the rest in locals, which it reuses.
Function stackify(const ValueGraph& graph);

}  // namespace webkiln::wasm
