#pragma once

#include "transpiler/ir/operations.h"
#include "transpiler/ir/tensor.h"

// MatMul and Conv, whose decompositions would take minutes over a whole model. A library's product would order its sums
// by the processor's vectors and caches; these give the same bits everywhere.

namespace webkiln {

void multiply_matrices(const Tensor& left, const Tensor& right, Tensor& output);
/// `pad_before` holds the values of the window's Dims.
void convolve(const Conv& conv, std::array<std::int64_t, 2> pad_before, const Tensor& image, const Tensor& filter,
              Tensor& output);

}  // namespace webkiln
