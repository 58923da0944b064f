#pragma once

#include <functional>
#include <string>

#include "codegen/printer.h"

// The loop nests that the JavaScript and C++ kernels share.

namespace webkiln {

/// Spells the statement that stores a number, or a vector, at a flat offset.
using Store = std::function<std::string(const std::string& offset, const std::string& value, ValueType type)>;

/// Prints the stores of `element(position)` at `offset(position)` for the positions in [begin, end) of `extent`: whole
/// vectors, then the rest. Positions are consecutive in memory, and `begin` is a multiple of the widest lanes.
void print_run(Printer& printer, const Expr& begin, const Expr& end, const Dim& extent,
               const std::function<Expr(const Dim&)>& element, const std::function<Dim(const Dim&)>& offset,
               const Store& store);

/// Prints a Map over the units from `begin` to `end`, and returns how many units there are.
Dim print_map(Printer& printer, const Node& node, const Store& store);

}  // namespace webkiln
