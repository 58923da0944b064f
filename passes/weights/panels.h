#pragma once

#include <cstdint>

#include "transpiler/ir/graph.h"

// Making the constants that a Gemm reads. Each `element` is a formula of constants at the axes of the Gemm's weights.

namespace webkiln {

/// How many of the Gemm's batches `element` differs in: all, or 1.
std::int64_t panel_batches(const Gemm& gemm, const Expr& element);

/// Panels of an `element` that changes only every `block` steps of k.
Value pack_panels(Graph& graph, const Gemm& gemm, const Expr& element, DType storage, std::int64_t block);

/// The words of an Encoding, from an `element` that is an integer from 0 to 15.
Value pack_words(Graph& graph, const Gemm& gemm, const Expr& element);

/// What makes signed 4-bit codes unsigned, when it is added to them and to their zero point.
inline constexpr int kInt4Offset = 8;

}  // namespace webkiln
