#pragma once

#include <string_view>

#include "transpiler/import/call.h"
#include "transpiler/tflite/flat_table.h"

namespace webkiln::tflite {

/// The tensor of which `stored` holds the elements that `sparsity` lists. The others are zero.
Tensor densify(const FlatTable& sparsity, std::string_view stored, DType type, const Integers& shape);

}  // namespace webkiln::tflite
