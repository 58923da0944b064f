#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/ir/graph.h"

// Folding and repacking weights. Each function computes `body` at every index of `shape`, and stores it as `dtype`,
// whose compute type must be the body's. The body may load only constants, and use no symbol.

namespace webkiln {

/// Computes it now. Deferred sources stay deferred.
Tensor evaluate_constant(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype);

/// Computes each part when it is read, from just the parts of the sources that it needs.
Tensor deferred_constant(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype);

}  // namespace webkiln
