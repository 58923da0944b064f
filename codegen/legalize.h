#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

enum class IntegerWidth : std::uint8_t { UpTo64, Only32 };

/// The type that a legal expression computes `type` in.
DType legal_type(DType type, IntegerWidth width);

/// Prepares an expression for lowering. Each Load gets one flat offset and a legal type, whatever its source is stored
/// as. 8- and 16-bit integers become Int32s that wrap explicitly. With `Only32`, 64-bit integers become 32-bit ones
/// and their constants saturate. Reductions are numbered canonically, so equal ones are computed once.
Expr legalize(const Graph& graph, const Expr& expr, IntegerWidth width);

/// A legal Map body, and the extents that its axes run over.
struct LoopNest {
  Expr body;
  Shape shape;
};

/// Drops axes of extent 1 and joins neighbours that every Load walks as one. At least one axis remains.
LoopNest coalesce(const Expr& legal_body, const Shape& shape);
/// The same for bodies that are to share their loops.
std::vector<LoopNest> coalesce(const std::vector<Expr>& legal_bodies, const Shape& shape);

}  // namespace webkiln
