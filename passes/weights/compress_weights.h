#pragma once

#include <set>
#include "transpiler/ir/graph.h"

namespace webkiln {

/// Stores large Float32 constants as Float16, as Int8 with a scale for each output or row, or as Int4 with a scale for
/// every 32. Kernels decode them as they read. It follows `pack_weights`.
void compress_weights(Graph& graph, DType storage);

/// Stores only these panels so, as Int8.
void quantize_panels(Graph& graph, const std::set<Value>& panels);

/// Stores half-precision constants as Float32. It comes before the other passes.
void widen_weights(Graph& graph);

}  // namespace webkiln
