#pragma once

#include <string>

#include "codegen/webgpu/shader.h"

// How a thread of the vector kernel multiplies one step of a row by one panel, for each way that weights are stored.
// Neighbouring threads take neighbouring steps, so a step is as long as makes each read 32 or 64 bytes.

namespace webkiln {

/// The elements of a row in one step: 8 for quantised weights, and otherwise 1.
int step_length(const Gemm& gemm);

/// Declares `read_NAME(batch, step, panel)`, and `add_NAME(sums, read, left)`, which adds the products of what was read
/// to a mat2x4f, a panel's two quads of columns. `left` is an f32, or for a step of 8 a mat2x4f that is zero past the
/// depth.
void declare_step_product(Shader& shader, const std::string& name, const Gemm& gemm);

}  // namespace webkiln
