#pragma once

#include <optional>

#include "codegen/statements/features.h"
#include "codegen/target.h"
#include "templates/cpu/sizes.h"

// The C++ kernel for each kind of node. Their units and scratch memory are as the headers in templates/cpu state.

namespace webkiln {

static_assert(kPanelWidth == cpu::kPanelWidth);

Launch cpp_map(const code::Features& features, const Graph& graph, const Node& node, const Destination& to);
Launch cpp_map_pair(const code::Features& features, const Graph& graph, const std::array<Node, 2>& maps,
                    const std::array<Destination, 2>& to);
Launch cpp_gemm(const code::Features& features, const Graph& graph, const Node& node, const Outlets& outlets);
/// Nothing for a Gemm with too few zeros among its weights.
std::vector<Launch> cpp_pruned_gemm(const code::Features& features, Graph& graph, const Node& original,
                                    const Outlets& outlets);
/// Nothing unless the weights are 8-bit codes, and the input is too or may be rounded to them.
std::optional<Launch> cpp_integer_gemm(const code::Features& features, const Graph& graph, const Node& original,
                                       const Outlets& outlets);
/// Nothing for a Gemm that is no 3x3 convolution, or that would not gain.
std::vector<Launch> cpp_winograd(const code::Features& features, Graph& graph, const Node& node,
                                 const Outlets& outlets);
bool suits_cpp_depthwise(const Depthwise& depthwise);
Launch cpp_depthwise(const code::Features& features, const Graph& graph, const Node& node, const Outlets& outlets);
std::vector<Launch> cpp_attention(const code::Features& features, const Target& target, Graph& graph, const Node& node);

}  // namespace webkiln
