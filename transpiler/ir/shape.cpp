#include "transpiler/ir/shape.h"

#include <algorithm>

#include "transpiler/ir/dim_atoms.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

Shape shape_of(const std::vector<std::int64_t>& extents) { return {extents.begin(), extents.end()}; }

std::optional<std::vector<std::int64_t>> static_shape(const Shape& shape) {
  std::vector<std::int64_t> extents;
  for (const Dim& extent : shape) {
    if (!extent.is_constant()) return std::nullopt;
    extents.push_back(extent.constant());
  }
  return extents;
}

Dim element_count(const Shape& shape) {
  Dim count = 1;
  for (const Dim& extent : shape) count = count * extent;
  return count;
}

std::vector<Dim> row_major_strides(const Shape& shape) {
  std::vector<Dim> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

Index axes_of(const Shape& shape) {
  Index index;
  for (const Dim& extent : shape) index.push_back(Dim::axis(static_cast<int>(index.size()), extent));
  return index;
}

Dim flatten(const Index& index, const Shape& shape) {
  expect(index.size() == shape.size(), "an index must have its shape's rank");
  Dim offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) offset = offset * shape[axis] + index[axis];
  return offset;
}

Index unflatten(const Dim& offset, const Shape& shape) {
  std::size_t outermost = 0;
  while (outermost < shape.size() && shape[outermost] == 1) ++outermost;
  Index index(shape.size(), 0);
  Dim rest = offset;
  for (std::size_t axis = shape.size(); axis > outermost; --axis) {
    // The offset is in range, so the outermost position needs no remainder.
    const Dim outer = axis - 1 == outermost ? Dim(0) : floor_div(rest, shape[axis - 1]);
    index[axis - 1] = rest - outer * shape[axis - 1];
    rest = outer;
  }
  return index;
}

double estimate(const Dim& dim) {
  const auto typical = [](const Atom& variable) {
    // A range may be empty, and libraries disagree on what std::clamp makes of that.
    return std::min(std::max(variable.typical, variable.range.low), variable.range.high);
  };
  auto sum = static_cast<double>(dim.constant());
  for (const Term& term : dim.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const AtomRef& atom : term.factors) product *= static_cast<double>(evaluate(dim_of(atom), typical));
    sum += product;
  }
  return sum;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  extents.reserve(shape.size());
  for (const Dim& extent : shape) extents.push_back(to_string(extent));
  return "[" + join(extents, ", ") + "]";
}

std::vector<Dim> joined(const std::vector<std::vector<Dim>>& parts) {
  std::vector<Dim> all;
  for (const auto& dims : parts) all.insert(all.end(), dims.begin(), dims.end());
  return all;
}

std::vector<Dim> part(const std::vector<Dim>& dims, std::size_t begin, std::optional<std::size_t> end) {
  const std::size_t stop = end.value_or(dims.size());
  expect(begin <= stop && stop <= dims.size(), "a tensor has too few axes");
  return {dims.begin() + begin, dims.begin() + stop};
}

std::vector<Dim> replaced(std::vector<Dim> dims, std::size_t position, const Dim& dim) {
  expect(position < dims.size(), "a tensor has too few axes");
  dims[position] = dim;
  return dims;
}

std::vector<Dim> inserted(std::vector<Dim> dims, std::size_t position, const Dim& dim) {
  expect(position <= dims.size(), "a tensor has too few axes");
  dims.insert(dims.begin() + position, dim);
  return dims;
}

std::vector<Dim> removed(std::vector<Dim> dims, std::size_t position) {
  expect(position < dims.size(), "a tensor has too few axes");
  dims.erase(dims.begin() + position);
  return dims;
}

}  // namespace webkiln
