#pragma once

#include <optional>

#include "codegen/webgpu/shader.h"

namespace webkiln {

/// What a template does with its matrices of sums.
struct Sums {
  Dim batches;
  Dim rows;
  Dim columns;
  Matrices place;
  std::optional<Value> bias;
  Expr epilogue;
  Value output;
  /// The distance in `output` from the sums over one part of the depth to those over the next.
  Dim part_size;
  /// The template's first input.
  Value input;
  /// How many bindings the shader needs for what it really reads.
  std::size_t input_bindings = 0;
  Outlets outlets;

  /// Of a Gemm or a Depthwise.
  static Sums of(const Graph& graph, const Node& node, Outlets outlets = {});

  /// Whether it can store whole quads, wherever it stores.
  [[nodiscard]] bool is_aligned() const;
  [[nodiscard]] Dim quads() const { return ceil_div(columns, 4); }
  [[nodiscard]] Dim row_offset(const Dim& batch, const Dim& row) const;
};

/// The bias and the epilogue, applied to a quad of sums at a batch, a row and a quad.
Expr outcome_of(const code::FunctionBuilder& f, const Sums& sums, const Index& at, const Expr& sum);

/// Declares `put(batch, part, row, quad, outcome)`, which stores it.
void declare_put(Shader& shader, const Sums& sums);

/// Declares `outcome(batch, row, quad, sum) -> vec4f`, which applies the bias and the epilogue, and `put`. Apart, they
/// let a thread read for all its outcomes before it stores any.
///
/// Compiling shaders is most of a first run. So all epilogues that add a bias, add a residual and clip, or do only some
/// of that, have one text, and their layers one shader.
void declare_finish(Graph& graph, Shader& shader, const Sums& sums);

}  // namespace webkiln
