#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/ir/graph.h"

// The layout and the meaning of a Gemm's Encoding. Each `at` is a position in the weights: (batch, k, column).
//
// 8-bit codes are an Int8 or UInt8 constant [batches or 1, panels, depth, kPanelWidth].
//
// 4-bit codes are unsigned, in an Int32 constant [batches or 1, panels, words, kPanelWidth]. A word holds eight steps
// of k of one column, the first in its lowest bits. So one vector load gives a processor's byte dot product, or a
// shader, eight steps of four columns.

namespace webkiln {

inline constexpr std::int64_t kCodesPerWord = 8;
/// The depth of 4-bit codes is padded to whole runs of this many steps.
inline constexpr std::int64_t kCodeRun = 32;

inline Dim words_for(const Dim& depth) { return ceil_div(depth, kCodeRun) * (kCodeRun / kCodesPerWord); }

/// Reads a constant [batches or 1, panels, ceil(depth / block), kPanelWidth].
Expr load_panels(const Graph& graph, Value panels, const Index& at, std::int64_t block = 1);

/// An integer.
Expr code_at(const Graph& graph, const Encoding& encoding, const Index& at);
/// These three are Float32.
Expr zero_point_at(const Graph& graph, const Encoding& encoding, const Index& at);
Expr scale_at(const Graph& graph, const Encoding& encoding, const Index& at);
Expr decode(const Graph& graph, const Encoding& encoding, const Index& at);

/// Gives the Gemm the encoding, and its decoding as the weights.
void set_encoding(const Graph& graph, Gemm& gemm, const Encoding& encoding);

}  // namespace webkiln
