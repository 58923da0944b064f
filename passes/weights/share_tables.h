#pragma once

#include <set>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Where a Gemm's weights are a copy of a table that a Map reads, in another shape or transposed, makes the Gemm read
/// that table. Exporters write tied embeddings so.
void share_tables(Graph& graph);

/// The large constants that Maps read.
std::set<Value> tables_of_maps(const Graph& graph);

}  // namespace webkiln
