#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Makes one Attention of a product, its softmax and the product with the values, so that the scores are never stored
/// whole. The transpose that puts the heads side by side again becomes the place where it writes.
void recognize_attention(Graph& graph);

}  // namespace webkiln
