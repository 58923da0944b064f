#pragma once

#include <functional>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Computes `body` at every index of `shape`. It may load only constants, and use no symbol.
///
/// The result is stored as `dtype`, whose compute type must be the body's. Passes fold and repack whole weights with
/// this, so it handles hundreds of megabytes in seconds and allocates little beside its result.
Tensor evaluate_constant(const Graph& graph, const Expr& body, const std::vector<std::int64_t>& shape, DType dtype);

/// A bound on the terms that evaluating one element sums. Unlike a kernel, the interpreter hoists nothing.
double work_per_element(const Expr& body);

/// Sees each value that a node of the outermost region defines, in order.
using ValueObserver = std::function<void(const Node& node, Value value, const Tensor& data)>;

/// The reference: runs a graph, optimised or not, on tensors given in the order of its inputs.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const ValueObserver& observe = {});

}  // namespace webkiln
