#include "transpiler/import/operations/blocks.h"

#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/refuse.h"

namespace webkiln {
namespace {

Dim block_size(std::int64_t size) {
  if (size < 1) refuse("the block size is {}, but must be positive", size);
  return size;
}

/// Sizes and margins that cover every axis, with blocks of 1 where the given ones name none.
struct Blocks {
  Blocks(const Builder& b, Value source, Shape given_sizes, Margins given_margins)
      : sizes(std::move(given_sizes)), margins(std::move(given_margins)) {
    const int rank = b.rank(require_rank(b, source, static_cast<int>(sizes.size()) + 1, kMaxRank));
    const auto cover = [&](std::vector<Dim>& list, const Dim& neutral) {
      list.insert(list.begin(), neutral);
      list.resize(rank, neutral);
    };
    cover(sizes, 1);
    cover(margins.before, 0);
    cover(margins.after, 0);
  }

  Shape sizes;
  Margins margins;
};

}  // namespace

Value depth_to_space(Builder& b, Value source, std::int64_t block, bool depth_first) {
  const Shape& from = b.shape(require_rank(b, source, 4, 4));
  const Dim size = block_size(block);
  const Dim depth = floor_div(from[1], size * size);
  b.require(is_equal(depth * size * size, from[1]), "{} channels do not divide into blocks of {} x {}",
            {from[1], size, size});
  return b.map({from[0], depth, from[2] * size, from[3] * size}, [&](const Index& index) {
    const Dim pixel = mod(index[2], size) * size + mod(index[3], size);
    const Dim channel = depth_first ? index[1] * size * size + pixel : pixel * depth + index[1];
    return b.load(source, Index{index[0], channel, floor_div(index[2], size), floor_div(index[3], size)});
  });
}

Value space_to_depth(Builder& b, Value source, std::int64_t block, bool depth_first) {
  const Shape& from = b.shape(require_rank(b, source, 4, 4));
  const Dim size = block_size(block);
  b.require(is_equal(mod(from[2], size) + mod(from[3], size), 0), "{} x {} pixels do not divide into blocks of {} x {}",
            {from[2], from[3], size, size});
  const Shape shape{from[0], from[1] * size * size, floor_div(from[2], size), floor_div(from[3], size)};
  return b.map(shape, [&](const Index& index) {
    const Dim depth = depth_first ? floor_div(index[1], size * size) : mod(index[1], from[1]);
    const Dim pixel = depth_first ? mod(index[1], size * size) : floor_div(index[1], from[1]);
    return b.load(source,
                  Index{index[0], depth, index[2] * size + floor_div(pixel, size), index[3] * size + mod(pixel, size)});
  });
}

Value space_to_batch(Builder& b, Value source, const Shape& sizes, const Margins& margins) {
  const Blocks blocks(b, source, sizes, margins);
  const Value padded = pad(b, source, blocks.margins.before, blocks.margins.after);
  const Shape& from = b.shape(padded);
  Shape shape{from[0] * element_count(blocks.sizes)};
  for (std::size_t axis = 1; axis < from.size(); ++axis) {
    const Dim& size = blocks.sizes[axis];
    b.require(is_equal(mod(from[axis], size), 0), "{} elements do not divide into blocks of {}", {from[axis], size});
    shape.push_back(floor_div(from[axis], size));
  }
  return b.map(shape, [&](Index index) {
    const Index within_block = unflatten(floor_div(index[0], from[0]), blocks.sizes);
    index[0] = mod(index[0], from[0]);
    for (std::size_t axis = 1; axis < from.size(); ++axis) {
      index[axis] = index[axis] * blocks.sizes[axis] + within_block[axis];
    }
    return b.load(padded, index);
  });
}

Value batch_to_space(Builder& b, Value source, const Shape& sizes, const Margins& margins) {
  const Blocks blocks(b, source, sizes, margins);
  const Shape& from = b.shape(source);
  const Dim count = element_count(blocks.sizes);
  b.require(is_equal(mod(from[0], count), 0), "a batch of {} does not divide into blocks of {}", {from[0], count});
  Shape shape{floor_div(from[0], count)};
  for (std::size_t axis = 1; axis < from.size(); ++axis) {
    const Dim extent = from[axis] * blocks.sizes[axis] - blocks.margins.before[axis] - blocks.margins.after[axis];
    b.require(is_less(-1, extent), "the crops leave an extent of {}", {extent});
    shape.push_back(max(extent, 0));
  }
  return b.map(shape, [&](Index index) {
    Index within_block(from.size());
    for (std::size_t axis = 1; axis < from.size(); ++axis) {
      const Dim at = index[axis] + blocks.margins.before[axis];
      within_block[axis] = mod(at, blocks.sizes[axis]);
      index[axis] = floor_div(at, blocks.sizes[axis]);
    }
    index[0] = flatten(within_block, blocks.sizes) * shape[0] + index[0];
    return b.load(source, index);
  });
}

}  // namespace webkiln
