#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/builder/builder.h"

// Axes, and lists of them that may arrive only at run time.

namespace webkiln {

/// An axis in [-rank, rank), counted from the front.
int normalize_axis(std::int64_t axis, int rank);
/// The same for axes that have been checked to lie in that range.
std::vector<Dim> normalize_axes(std::vector<Dim> axes, int rank);
/// 1 if `axis` is among `axes`, else 0.
Dim lists(const std::vector<Dim>& axes, int axis);
/// The entry of `values` that goes with `axis`, or `fallback` if `axes` does not list it.
Dim entry_for(const std::vector<Dim>& axes, const std::vector<Dim>& values, int axis, const Dim& fallback);
Shape without_axes(Builder& b, const Shape& shape, const std::vector<Dim>& axes);

/// A new symbol that is bound to `dim` at run time. An extent that picks among many cases, because axes
/// arrive as data, would otherwise multiply out in every shape and index that follows.
Dim opaque(Builder& b, const Dim& dim, Interval range = {});
Shape opaque_extents(Builder& b, Shape shape);

}  // namespace webkiln
