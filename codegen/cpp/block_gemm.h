#pragma once

#include <optional>

#include "codegen/kernel.h"
#include "codegen/statements/features.h"

namespace webkiln {

/// Nothing for a Gemm whose weights are not 4-bit codes, or whose input may not be rounded.
std::optional<Launch> cpp_block_gemm(const code::Features& features, const Graph& graph, const Node& node,
                                     const Outlets& outlets);

}  // namespace webkiln
