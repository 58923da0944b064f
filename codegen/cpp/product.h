#pragma once

#include "codegen/cpp/cpp_kernel.h"

// What the kernels for a Gemm in floats and in integers share.

namespace webkiln {

/// Weights as (codes - zero) * scale, where the last two do not change along k and so can leave the sum.
struct FactoredWeights {
  Expr codes;
  Expr zero = 0.0;
  Expr scale = 1.0;
};

FactoredWeights factor(const Expr& weights);

/// Whether the library may skip the zeros of the Gemm's input. Wide registers multiply faster than they could skip.
bool can_skip_zeros(const code::Features& features, const Graph& graph, const Gemm& gemm);

/// Defines the node's callbacks, and gives the fields that the library's `Gemm` and `IntegerGemm` both start with.
code::Fields product_fields(CppKernel& kernel, const Node& node, std::string_view operands_type,
                            std::optional<Value> panels, std::int64_t block_rows);

Dim product_units(const Gemm& gemm, std::int64_t block_rows);

}  // namespace webkiln
