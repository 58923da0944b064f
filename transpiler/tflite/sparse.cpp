// A sparse tensor is a tree with a level for each axis, and then one for each axis of its blocks. A dense level has
// every position. A compressed one lists, for each node above it, the positions that are there.

#include "transpiler/tflite/sparse.h"

#include <cstring>
#include <set>

#include "transpiler/import/limits.h"
#include "transpiler/tflite/schema.h"

namespace webkiln::tflite {
namespace {

struct Level {
  bool is_dense = true;
  std::int64_t extent = 0;
  /// How far one position moves in the dense tensor.
  std::int64_t stride = 0;
  Integers segments;
  Integers indices;
};

/// A union of vectors of three widths, whose type is the field before it.
Integers index_list(const FlatTable& level, int field) {
  const auto list = level.table(field, "a sparse tensor");
  if (!list) return {};
  switch (level.number<std::uint8_t>(field - 1)) {
    case 1: return list->numbers<std::int32_t>(0);
    case 2: return list->numbers<std::uint16_t>(0);
    default: return list->numbers<std::uint8_t>(0);
  }
}

class Densifier {
 public:
  Densifier(const FlatTable& sparsity, std::string_view stored, DType type, const Integers& shape)
      : file_(sparsity.buffer()), stored_(stored), width_(byte_size(type, 1)), dense_(type, shape) {
    read_levels(sparsity, shape);
    if (dense_.size() > 0) visit(0, 0, 0);
    require(std::ssize(stored_) == used_ * width_);
  }

  [[nodiscard]] const Tensor& dense() const { return dense_; }

 private:
  void require(bool holds) const {
    if (!holds) file_.reject("the indices of a sparse tensor do not fit its shape or its data");
  }

  void read_levels(const FlatTable& sparsity, const Integers& shape) {
    const Integers order = sparsity.numbers<std::int32_t>(SparsityField::TraversalOrder);
    const Integers blocked = sparsity.numbers<std::int32_t>(SparsityField::BlockMap);
    const std::vector<FlatTable> tables = sparsity.tables(SparsityField::Levels, "a sparse tensor");
    const std::size_t rank = shape.size();
    require(blocked.size() <= rank && order.size() == rank + blocked.size() && tables.size() == order.size());
    require(std::set(order.begin(), order.end()).size() == order.size());
    for (const std::int64_t axis : order) require(axis >= 0 && axis < std::ssize(order));

    // The tensor's own axes count whole blocks.
    Integers extents = shape;
    Integers strides(rank, 1);
    for (std::size_t axis = rank; axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
    for (std::size_t n = 0; n < blocked.size(); ++n) {
      const auto level = std::ranges::find(order, rank + n) - order.begin();
      const std::int64_t size = tables[level].number<std::int32_t>(LevelField::DenseSize);
      const std::int64_t axis = blocked[n];
      require(axis >= 0 && axis < std::ssize(shape) && size > 0 && size <= extents[axis] && extents[axis] % size == 0);
      extents.push_back(size);
      strides.push_back(strides[axis]);
      extents[axis] /= size;
      strides[axis] *= size;
    }
    for (std::size_t n = 0; n < order.size(); ++n) {
      levels_.push_back({.is_dense = tables[n].number<std::uint8_t>(LevelField::Format) == 0,
                         .extent = extents[order[n]],
                         .stride = strides[order[n]],
                         .segments = index_list(tables[n], LevelField::Segments),
                         .indices = index_list(tables[n], LevelField::Indices)});
    }
  }

  /// `node` numbers the nodes of the level above.
  void visit(std::size_t depth, std::int64_t node, std::int64_t offset) {
    file_.charge(1);
    if (depth == levels_.size()) {
      require((used_ + 1) * width_ <= std::ssize(stored_));
      std::memcpy(dense_.bytes().data() + offset * width_, stored_.data() + used_++ * width_, width_);
      return;
    }
    const Level& level = levels_[depth];
    if (level.is_dense) {
      for (std::int64_t n = 0; n < level.extent; ++n)
        visit(depth + 1, node * level.extent + n, offset + n * level.stride);
      return;
    }
    require(node + 1 < std::ssize(level.segments) && level.segments[node] >= 0 &&
            level.segments[node + 1] <= std::ssize(level.indices));
    for (std::int64_t n = level.segments[node]; n < level.segments[node + 1]; ++n) {
      require(level.indices[n] >= 0 && level.indices[n] < level.extent);
      visit(depth + 1, n, offset + level.indices[n] * level.stride);
    }
  }

  FlatBuffer& file_;
  std::string_view stored_;
  std::int64_t width_;
  Tensor dense_;
  std::vector<Level> levels_;
  std::int64_t used_ = 0;
};

}  // namespace

Tensor densify(const FlatTable& sparsity, std::string_view stored, DType type, const Integers& shape) {
  const std::int64_t count = element_count(shape_of(shape)).constant();
  if (count > kMaxGeneratedElements) {
    refuse("a sparse tensor of {} elements is past the limit of {}", count, kMaxGeneratedElements);
  }
  if (bit_width(type) < 8) refuse("sparse tensors of {} are not supported", name_of(type));
  sparsity.buffer().charge(byte_size(type, count));
  return Densifier(sparsity, stored, type, shape).dense();
}

}  // namespace webkiln::tflite
