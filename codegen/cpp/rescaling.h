#pragma once

#include <optional>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// An epilogue that starts with round(sum * scale), as a quantised layer's does.
struct Rescaling {
  /// Constant, and the same in every row.
  Expr scale;
  /// What follows, with the rounded number as its accumulator.
  Expr rest;
};

std::optional<Rescaling> as_rescaling(const Graph& graph, const Expr& epilogue);

}  // namespace webkiln
