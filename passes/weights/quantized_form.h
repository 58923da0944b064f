#pragma once

#include <optional>

#include "transpiler/ir/graph.h"

// Importers state quantised weights as arithmetic, whichever operator they came from. This is the one place that reads
// that arithmetic back.

namespace webkiln {

/// (codes - zero_point) * scale. The codes are integers, and the other two Float32.
struct QuantizedForm {
  /// Int8, UInt8, Int4 or UInt4: the range of the codes.
  DType storage;
  Expr codes;
  Expr zero_point = 0.0;
  Expr scale = 1.0;
};

/// Weights that a Branch joins from several parts have a form if all the parts have one with the same storage.
std::optional<QuantizedForm> as_quantized(const Graph& graph, const Expr& weights);

/// The type that holds `expr` as it is stored now, if it only reads constants of that type.
std::optional<DType> stored_type(const Graph& graph, const Expr& expr);

}  // namespace webkiln
