#pragma once

#include "codegen/webgpu/shader.h"

// The functions of a model that both attention shaders call.

namespace webkiln {

/// The threads that share a query's values, each of which has every 16th quad.
inline constexpr int kAttentionAcross = 16;

/// The element of an Attention's input at the batch, row and column axes.
Expr attention_operand(const Graph& graph, const Node& node, std::size_t input);

/// Declares `read_query`, which gives quads of `query`, and `read_key`, `read_value` and `score`. Rows are read up to
/// `depth_quads` deep.
void declare_attention_readers(Shader& shader, const Node& node, const Expr& query, const Dim& depth_quads);

/// Declares `first_seen` and `end_seen`, of a batch and a query.
void declare_seen_keys(Shader& shader, const Attention& attention);

/// Declares `finish`, which stores a quad of the output.
void declare_attention_output(Shader& shader, const Attention& attention);

/// WGSL for what a query's sums are multiplied by, given that for the total of its weights.
std::string attention_scale(Shader& shader, const Attention& attention, const std::string& total);

}  // namespace webkiln
