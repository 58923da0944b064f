#pragma once

#include <functional>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// A bound on the terms that evaluating one element sums. Unlike a kernel, the interpreter hoists nothing.
double work_per_element(const Expr& body);

/// Sees each value that a node of the outermost region defines, in order.
using ValueObserver = std::function<void(const Node& node, Value value, const Tensor& data)>;

/// The reference: runs a graph, optimised or not, on tensors given in the order of its inputs.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, const ValueObserver& observe = {});

}  // namespace webkiln
