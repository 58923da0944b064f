#include <algorithm>

#include "transpiler/builder/movement.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/slicing.h"
#include "transpiler/tensorflow/families.h"

namespace webkiln::tensorflow {
namespace {

Results lower_slice(Builder& b, const Call& call) {
  Value result = call.input(0);
  const std::vector<Dim> begin = list_input(b, call, 1, {.low = 0});
  const std::vector<Dim> sizes = list_input(b, call, 2, {.low = -1});
  if (std::ssize(begin) != b.rank(result) || sizes.size() != begin.size()) {
    refuse("the start {} and the size {} must have one entry for each axis", to_string(begin), to_string(sizes));
  }
  for (int axis = 0; axis < b.rank(result); ++axis) {
    const Dim extent = b.shape(result)[axis];
    const Dim count = max(choose(is_less(sizes[axis], 0), extent - begin[axis], sizes[axis]), 0);
    b.require(is_less(begin[axis] + count, extent + 1), "{} elements from {} on do not lie in an axis of extent {}",
              {count, begin[axis], extent});
    if (count != extent) result = slice(b, result, axis, begin[axis], count);
  }
  return result;
}

Results lower_strided_slice(Builder& b, const Call& call) {
  return strided_slice(b, call.input(0),
                       {.begin = list_input(b, call, 1),
                        .end = list_input(b, call, 2),
                        .strides = list_input(b, call, 3),
                        .begin_mask = call.integer("begin_mask", 0),
                        .end_mask = call.integer("end_mask", 0),
                        .ellipsis_mask = call.integer("ellipsis_mask", 0),
                        .new_axis_mask = call.integer("new_axis_mask", 0),
                        .shrink_axis_mask = call.integer("shrink_axis_mask", 0)});
}

std::int64_t part_count(const Call& call, std::string_view attribute) {
  const std::int64_t count = call.integer(attribute);
  if (count < 1 || count > kMaxListLength)
    refuse("\"{}\" is {}, but must be 1 to {}", attribute, count, kMaxListLength);
  return count;
}

Results lower_split(Builder& b, const Call& call) {
  const Value source = call.input(1);
  const int axis = axis_input(b, call, 0, b.rank(source));
  const std::int64_t count = part_count(call, "num_split");
  return split(b, source, axis, std::vector(count, floor_div(b.shape(source)[axis], count)));
}

Results lower_split_by_sizes(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_input(b, call, 2, b.rank(source));
  std::vector<Dim> sizes = list_input(b, call, 1, {.low = -1});
  if (sizes.empty()) refuse("it lists no sizes");
  Dim rest = b.shape(source)[axis];
  for (const Dim& size : sizes) rest = rest - max(size, 0);
  if (std::ranges::any_of(sizes, [](const Dim& size) { return bounds(size).low < 0; })) {
    b.require(is_less(-1, rest), "the sizes add up to {} more than the extent of the axis", {-rest});
  }
  for (Dim& size : sizes) size = choose(is_less(size, 0), rest, size);
  return split(b, source, axis, sizes);
}

Results lower_unpack(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_of(call, b.rank(source), 0);
  std::vector<Value> parts = split(b, source, axis, std::vector<Dim>(part_count(call, "num"), 1));
  for (Value& piece : parts) piece = reshape(b, piece, removed(b.shape(source), axis));
  return parts;
}

}  // namespace

Operators slicing_operators() {
  return {
      {"Slice", lower_slice},           {"Split", lower_split},
      {"SplitV", lower_split_by_sizes}, {"StridedSlice", lower_strided_slice},
      {"Unpack", lower_unpack},
  };
}

}  // namespace webkiln::tensorflow
