#pragma once

#include <set>

#include "transpiler/ir/graph.h"

// `--precision int8`: which products multiply bytes.

namespace webkiln {

/// The Float32 panels of the products that are worth computing on bytes.
std::set<Value> panels_worth_quantizing(const Graph& graph);

/// Lets those products, and all of 4-bit weights, round their inputs to 8 bits.
void allow_rounding(Graph& graph);

void forbid_rounding(Graph& graph);

}  // namespace webkiln
