#include "transpiler/interpreter/box.h"

#include <algorithm>

#include "transpiler/ir/shape.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

std::vector<std::int64_t> strides_of(const std::vector<std::int64_t>& shape) {
  return static_shape(row_major_strides(shape_of(shape))).value();
}

/// Copies a box out of a tensor, one run of adjacent elements after another.
class BoxReader {
 public:
  BoxReader(const Tensor& source, const Box& box)
      : source_(source), box_(box), strides_(strides_of(source.shape())), result_(source.dtype(), extents_of(box)) {
    const std::vector<std::int64_t>& extents = result_.shape();
    for (last_cut_ = box.size() - 1; extents[last_cut_] == source.shape()[last_cut_];) --last_cut_;
  }

  Tensor read() {
    copy(source_, 0, 0);
    return result_;
  }

 private:
  /// `from` has, at `start`, the slice of the source in which the axes before `axis` are fixed.
  void copy(const Tensor& from, std::int64_t start, std::size_t axis) {
    const auto [begin, end] = box_[axis];
    const std::int64_t stride = strides_[axis];
    if (axis == last_cut_) {
      copy_elements(from, start + begin * stride, (end - begin) * stride, result_, done_);
      done_ += (end - begin) * stride;
      return;
    }
    // A read has a fixed cost, so short slices are fetched many at a time, with the gaps between their runs.
    constexpr std::int64_t kShortSlice = 1 << 13;
    constexpr std::int64_t kFetched = 1 << 18;
    const bool fetches = from.is_deferred() && stride <= kShortSlice;
    for (std::int64_t at = begin; at < end;) {
      const std::int64_t count = fetches ? std::min(kFetched / stride, end - at) : 1;
      const Tensor slices = fetches ? piece_of(from, start + at * stride, count * stride) : from;
      for (std::int64_t n = 0; n < count; ++n, ++at) copy(slices, fetches ? n * stride : start + at * stride, axis + 1);
    }
  }

  const Tensor& source_;
  const Box& box_;
  std::vector<std::int64_t> strides_;
  Tensor result_;
  /// The innermost axis that the box does not hold whole.
  std::size_t last_cut_;
  std::int64_t done_ = 0;
};

}  // namespace

Box whole_box(const std::vector<std::int64_t>& shape) {
  Box box;
  for (const std::int64_t extent : shape) box.push_back({.end = extent});
  return box;
}

Box hull(const Box& a, const Box& b) {
  Box box;
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    box.push_back({std::min(a[axis].begin, b[axis].begin), std::max(a[axis].end, b[axis].end)});
  }
  return box;
}

std::vector<std::int64_t> extents_of(const Box& box) {
  std::vector<std::int64_t> extents;
  for (const Span& span : box) extents.push_back(span.end - span.begin);
  return extents;
}

Tensor read_box(const Tensor& tensor, const Box& box) {
  return extents_of(box) == tensor.shape() ? tensor.loaded() : BoxReader(tensor, box).read();
}

std::vector<Cover> covers_of(const std::vector<std::int64_t>& shape, std::int64_t first, std::int64_t end) {
  if (shape.empty()) return {{.count = 1}};
  const std::vector<std::int64_t> strides = strides_of(shape);
  // A box spans whole slices of one axis: the outermost whose slices are small beside the range.
  constexpr std::int64_t kFewestSlices = 4;
  std::size_t axis = 0;
  while (strides[axis] > 1 && strides[axis] * kFewestSlices > end - first) ++axis;
  const std::int64_t slice = strides[axis];
  const std::int64_t all_slices = slice * shape[axis];

  std::vector<Cover> covers;
  while (first < end) {
    const std::int64_t within = first % all_slices;
    const std::int64_t count = std::min(end - first, all_slices - within);
    Box box = whole_box(shape);
    for (std::size_t outer = 0; outer < axis; ++outer) {
      const std::int64_t at = first / strides[outer] % shape[outer];
      box[outer] = {at, at + 1};
    }
    box[axis] = {within / slice, (within + count + slice - 1) / slice};
    covers.push_back({.box = box, .skipped = within % slice, .first = first, .count = count});
    first += count;
  }
  return covers;
}

}  // namespace webkiln
