#include <algorithm>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/limits.h"
#include "transpiler/tfjs/operators/families.h"
#include "transpiler/tfjs/operators/translation.h"

namespace webkiln::tfjs {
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

/// The entries of a StridedSlice, sorted by what each does. Between them they account for every axis of the source.
class Subscript {
 public:
  Subscript(Builder& b, const Call& call) : b_(b), call_(call), source_(call.input(0)) {
    const std::vector<Dim> begin = list_input(b, call, 1);
    const std::vector<Dim> end = list_input(b, call, 2);
    const std::vector<Dim> strides = list_input(b, call, 3);
    if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > kMaxRank) {
      refuse("begin, end and strides must be equally long, and at most {}", kMaxRank);
    }
    // One mask's bit overrules another's, which is then never consulted.
    call.ignore({"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
    int spare_axes = b.rank(source_);
    for (std::size_t n = 0; n < begin.size(); ++n) {
      if (!has("ellipsis_mask", n) && !has("new_axis_mask", n)) --spare_axes;
    }
    if (spare_axes < 0) refuse("it has {} more indices than the tensor has axes", -spare_axes);
    for (std::size_t n = 0; n < begin.size(); ++n) {
      if (has("ellipsis_mask", n)) {
        for (; spare_axes > 0; --spare_axes) keep_axis();
      } else if (has("new_axis_mask", n)) {
        result_axes_.emplace_back();
      } else if (has("shrink_axis_mask", n)) {
        pick(begin[n]);
      } else {
        const Dim far_end = choose(is_less(strides[n], 0), -kMaxElements, kMaxElements);
        starts_.push_back(has("begin_mask", n) ? min(-far_end + kMaxElements, kMaxElements) : begin[n]);
        // Going backwards from before the first element takes nothing, where ONNX's Slice would take that element.
        const Dim is_empty = is_less(strides[n], 0) * is_less(starts_.back(), -next_extent());
        ends_.push_back(choose(is_empty, -1, has("end_mask", n) ? far_end : end[n]));
        steps_.push_back(strides[n]);
        sliced_axes_.emplace_back(std::ssize(picked_));
        keep_axis();
      }
    }
    for (; spare_axes > 0; --spare_axes) keep_axis();
  }

  [[nodiscard]] Value result() const {
    const Value sliced = starts_.empty() ? source_
                                         : onnx(b_, "Slice",
                                                {source_, b_.vector_of(starts_), b_.vector_of(ends_),
                                                 b_.vector_of(sliced_axes_), b_.vector_of(steps_)});
    Shape shape;
    for (const auto& axis : result_axes_) shape.push_back(axis ? b_.shape(sliced)[*axis] : Dim(1));
    return b_.map(shape, [&](const Index& index) {
      Index position = picked_;
      for (std::size_t n = 0; n < index.size(); ++n) {
        if (const auto axis = result_axes_[n]) position[*axis] = index[n];
      }
      return b_.load(sliced, position);
    });
  }

 private:
  [[nodiscard]] bool has(std::string_view mask, std::size_t entry) const {
    return (call_.integer(mask, 0) >> entry & 1) != 0;
  }

  [[nodiscard]] const Dim& next_extent() const { return b_.shape(source_)[picked_.size()]; }

  void keep_axis() {
    result_axes_.emplace_back(picked_.size());
    picked_.emplace_back();
  }

  void pick(const Dim& entry) {
    const Dim& extent = next_extent();
    picked_.push_back(entry + is_less(entry, 0) * extent);
    b_.require(is_less(-1, picked_.back()) * is_less(picked_.back(), extent),
               "the index {} lies outside an axis of extent {}", {entry, extent});
  }

  Builder& b_;
  const Call& call_;
  Value source_;
  std::vector<Dim> starts_;
  std::vector<Dim> ends_;
  std::vector<Dim> steps_;
  std::vector<Dim> sliced_axes_;
  /// For each axis of the source so far, the position that it is shrunk to, if it is.
  Index picked_;
  /// For each axis of the result, the source's axis; nothing for a new one.
  std::vector<std::optional<std::size_t>> result_axes_;
};

Results lower_strided_slice(Builder& b, const Call& call) { return Subscript(b, call).result(); }

std::vector<Operand> split(Builder& b, Value source, int axis, const std::vector<Dim>& sizes) {
  return lower_onnx(b, {.type = "Split",
                        .inputs = {source, b.vector_of(sizes)},
                        .outputs = std::vector<bool>(sizes.size(), true),
                        .attributes = {{"axis", std::int64_t{axis}}}});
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
  for (Dim& size : sizes) size = choose(is_less(size, 0), rest, size);
  return split(b, source, axis, sizes);
}

Results lower_unpack(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_of(call, b.rank(source), 0);
  std::vector<Operand> parts = split(b, source, axis, std::vector<Dim>(part_count(call, "num"), 1));
  for (Operand& piece : parts) piece = reshape(b, piece.value, removed(b.shape(source), axis));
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

}  // namespace webkiln::tfjs
