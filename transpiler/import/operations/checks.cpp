#include "transpiler/import/operations/checks.h"

#include <utility>

#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

/// Whether the set has this type, and what messages call the set.
std::pair<bool, std::string_view> membership(Elements elements, DType type) {
  switch (elements) {
    case Elements::Floats: return {is_float(type), "a float"};
    case Elements::Integers: return {is_integer(type), "an integer"};
    case Elements::Numbers: return {type != DType::Bool, "a number"};
    case Elements::Bits: return {!is_float(type), "an integer or a bool"};
    case Elements::Bools: return {type == DType::Bool, "a bool"};
    case Elements::Any: break;
  }
  return {true, ""};
}

}  // namespace

Value require_type(const Builder& b, Value value, Elements elements, std::string_view what) {
  const auto [fits, wanted] = membership(elements, b.type(value));
  if (!fits) refuse("{} must be {}, not {}; cast it first", what, wanted, name_of(b.type(value)));
  return value;
}

Value require_rank(const Builder& b, Value value, int least, int most, std::string_view what) {
  if (b.rank(value) >= least && b.rank(value) <= most) return value;
  std::string wanted = std::to_string(least);
  if (most > least) wanted += most >= kMaxRank ? " or more" : text(" to {}", most);
  refuse("{} has the shape {}, but must have rank {}", what, to_string(b.shape(value)), wanted);
}

Value require_shape(Builder& b, Value value, const Shape& shape, std::string_view what) {
  const int rank = static_cast<int>(shape.size());
  require_rank(b, value, rank, rank, what);
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& extent = b.shape(value)[axis];
    if (extent == shape[axis]) continue;
    b.require(is_equal(extent, shape[axis]), text("axis {} of {} has the extent {{}}, but must have {{}}", axis, what),
              {extent, shape[axis]});
  }
  return value;
}

Expr only_element(Builder& b, Value value, std::string_view what) {
  const Dim count = element_count(b.shape(value));
  b.require(is_equal(count, 1), text("{} must hold one element, but holds {{}}", what), {count});
  if (const auto elements = b.elements_of(value)) return elements->front();
  return b.load(value, Index(b.rank(value)));
}

}  // namespace webkiln
