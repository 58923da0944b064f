#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "transpiler/builder/builder.h"

// Maps that only move elements. Axes count from the front.

namespace webkiln {

/// Requires the same number of elements.
Value reshape(Builder& b, Value source, const Shape& shape);
/// Axis n of the result is axis `order[n]` of `source`.
Value transpose(Builder& b, Value source, const std::vector<std::int64_t>& order);
/// Takes one axis out and puts it back so that it becomes axis `to`.
Value move_axis(Builder& b, Value source, int from, int to);
/// `count` entries along `axis`, all of which must exist.
Value slice(Builder& b, Value source, int axis, const Dim& start, const Dim& count, const Dim& step = 1);
Value concat(Builder& b, const std::vector<Value>& sources, int axis);
/// Joins values of one shape along a new axis.
Value stack(Builder& b, const std::vector<Value>& sources, int axis);

enum class PadMode : std::uint8_t { Constant, Edge, Reflect, Wrap };

/// `before` and `after` have an amount for each axis; a negative one crops. Constant fills with `fill`, or with zero.
Value pad(Builder& b, Value source, const std::vector<Dim>& before, const std::vector<Dim>& after,
          PadMode mode = PadMode::Constant, const std::optional<Expr>& fill = {});

/// An index from a model's data as an Int32 in [0, extent); a negative one counts from the end. One that is out of
/// range is clamped, so that a load is safe in a run that `require_indices` rejects.
Expr safe_index(const Expr& index, const Dim& extent);
/// Replaces `axis` of `source` by the axes of `indices`, taking the entries that they are required to name.
Value gather(Builder& b, Value source, Value indices, int axis);
/// `gather` for indices that the lowering itself has made, and so knows to be in range.
Value take(Builder& b, Value source, Value indices, int axis);

}  // namespace webkiln
