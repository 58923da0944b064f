#pragma once

#include <cstdint>
#include <optional>

#include "transpiler/builder/builder.h"

// Gathers and scatters by a model's indices. One that is out of range rejects the run.

namespace webkiln {

/// Each element of `indices` picks along `axis`, at its own position on the other axes.
Value gather_elements(Builder& b, Value source, Value indices, int axis);
/// The last axis of `indices` holds positions in `source`, after the `batch_rank` leading axes that the two share.
Value gather_nd(Builder& b, Value source, Value indices, std::int64_t batch_rank = 0);
/// `gather`, where the two share `batch_rank` leading axes. A negative number counts from the rank of `indices`.
Value gather_batched(Builder& b, Value source, Value indices, int axis, std::int64_t batch_rank);

/// Scatters runs of `width` elements to the runs of `data` that `targets` numbers, of which there are `rows`.
Value scatter_runs(Builder& b, Value data, Value targets, Value updates, const Dim& rows, const Dim& width,
                   std::optional<Op> combine);

/// The arguments of `scatter_runs`.
struct Runs {
  Value targets;
  Dim rows;
  Dim width;
};

/// Where `updates` go in a tensor of this shape, when the last axis of `indices` holds positions in it.
Runs runs_at(Builder& b, const Shape& shape, Value indices, Value updates);
/// `data` with the slices at those positions overwritten by `updates`, or combined with them.
Value scatter_nd(Builder& b, Value data, Value indices, Value updates, std::optional<Op> combine = {});

}  // namespace webkiln
