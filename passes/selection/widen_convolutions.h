#pragma once

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Restates the convolutions whose groups have too few outputs to fill a product's panels. Narrow groups become one
/// depthwise convolution of a rearranged image. A convolution to a few channels, such as an image's colours, computes
/// each tap's share as a channel of its own, and a Map adds the shares up.
void widen_convolutions(Graph& graph);

}  // namespace webkiln
