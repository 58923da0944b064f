#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transpiler/ir/dim.h"

namespace webkiln {

using Shape = std::vector<Dim>;
/// A position in a tensor, one Dim for each axis.
using Index = std::vector<Dim>;

Shape shape_of(const std::vector<std::int64_t>& extents);
std::optional<std::vector<std::int64_t>> static_shape(const Shape& shape);
Dim element_count(const Shape& shape);
std::vector<Dim> row_major_strides(const Shape& shape);

/// The index that runs over all of `shape`: axes 0, 1, 2 and so on.
Index axes_of(const Shape& shape);
Dim flatten(const Index& index, const Shape& shape);
Index unflatten(const Dim& offset, const Shape& shape);

/// Entries `begin` to `end` of a shape or an index; to its end when `end` is left out.
std::vector<Dim> part(const std::vector<Dim>& dims, std::size_t begin, std::optional<std::size_t> end = {});
/// The shapes or indices one after another.
std::vector<Dim> joined(const std::vector<std::vector<Dim>>& parts);
/// A shape or an index with one entry changed, added or taken out.
std::vector<Dim> replaced(std::vector<Dim> dims, std::size_t position, const Dim& dim);
std::vector<Dim> inserted(std::vector<Dim> dims, std::size_t position, const Dim& dim);
std::vector<Dim> removed(std::vector<Dim> dims, std::size_t position);

/// A size for choosing between plans, with every symbol taken at its typical value. Never a bound.
double estimate(const Dim& dim);

std::string to_string(const Shape& shape);

}  // namespace webkiln
