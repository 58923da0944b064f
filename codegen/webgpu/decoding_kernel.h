#pragma once

#include "codegen/webgpu/decoding_inputs.h"

// Attention for the few queries of a decoder's step, whose threads share out the keys.

namespace webkiln {

/// 1 in the runs that use this shader.
Dim takes_decoding_kernel(const Graph& graph, const Attention& attention);

/// All the launches of an Attention that has a shader, of which each run uses those that suit its sizes. They include
/// those of the Map of its queries, if `inputs` has one.
std::vector<Launch> attention_launches(const Target& target, Graph& graph, const Node& node,
                                       const DecodingInputs& inputs);

}  // namespace webkiln
