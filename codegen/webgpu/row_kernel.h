#pragma once

#include <optional>
#include <vector>

#include "codegen/kernel.h"
#include "codegen/legalize.h"

namespace webkiln {

/// A Map in shader form, and where it is stored.
struct StoredNest {
  LoopNest nest;
  Destination to;
};

/// A shader in which several threads share each row and its reductions, if the Map gains by that: its reductions are
/// the same along a row, as a norm's are, or they are long and a thread for each output would leave the GPU idle.
/// Of several Maps over one shape, the last decides that.
std::optional<Launch> row_launch(const Graph& graph, const std::vector<StoredNest>& maps, const Dim& cost);

/// The shape whose rows that shader shares out.
std::optional<Shape> shared_rows_shape(const LoopNest& nest);

/// Whether those rows would be too few to fill a GPU, and each take long.
bool has_overlong_rows(const LoopNest& nest);

}  // namespace webkiln
