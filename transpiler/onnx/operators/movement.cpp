#include "transpiler/builder/movement.h"
#include "transpiler/builder/guards.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Results lower_transpose(Builder& b, const Call& call) {
  const int rank = b.rank(call.input(0));
  Integers reversed;
  for (int axis = rank; axis-- > 0;) reversed.push_back(axis);
  Integers order = call.integers("perm", reversed);
  for (std::int64_t& axis : order) axis = normalize_axis(axis, rank);
  return transpose(b, call.input(0), order);
}

Results lower_tile(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Shape& from = b.shape(source);
  const auto repeats = required_list(b, call, "repeats", 1, {.low = 0});
  if (repeats.size() != from.size()) refuse("the repeats {} must have one entry for each axis", to_string(repeats));
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) shape.push_back(from[axis] * repeats[axis]);
  return b.map(shape, [&](Index index) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) index[axis] = mod(index[axis], from[axis]);
    return b.load(source, index);
  });
}

/// Moves pixels between space and channels, where a channel is split as (row, column, depth) or (depth, row, column).
struct Blocks {
  explicit Blocks(const Call& call)
      : size(call.integer("blocksize")), depth_first(call.choice("mode", {"DCR", "CRD"}) == "CRD") {
    if (size.constant() < 1) refuse("the block size is {}, but must be positive", size.constant());
  }

  Dim size;
  bool depth_first;
};

Results lower_depth_to_space(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 4);
  const Shape& from = b.shape(source);
  const Blocks blocks(call);
  const Dim& size = blocks.size;
  const Dim depth = floor_div(from[1], size * size);
  b.require(is_equal(depth * size * size, from[1]), "{} channels do not divide into blocks of {} x {}",
            {from[1], size, size});
  return b.map({from[0], depth, from[2] * size, from[3] * size}, [&](const Index& index) {
    const Dim pixel = mod(index[2], size) * size + mod(index[3], size);
    const Dim channel = blocks.depth_first ? index[1] * size * size + pixel : pixel * depth + index[1];
    return b.load(source, Index{index[0], channel, floor_div(index[2], size), floor_div(index[3], size)});
  });
}

Results lower_space_to_depth(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 4);
  const Shape& from = b.shape(source);
  const Blocks blocks(call);
  const Dim& size = blocks.size;
  b.require(is_equal(mod(from[2], size) + mod(from[3], size), 0), "{} x {} pixels do not divide into blocks of {} x {}",
            {from[2], from[3], size, size});
  const Shape shape{from[0], from[1] * size * size, floor_div(from[2], size), floor_div(from[3], size)};
  return b.map(shape, [&](const Index& index) {
    const Dim depth = blocks.depth_first ? floor_div(index[1], size * size) : mod(index[1], from[1]);
    const Dim pixel = blocks.depth_first ? mod(index[1], size * size) : floor_div(index[1], from[1]);
    return b.load(source,
                  Index{index[0], depth, index[2] * size + floor_div(pixel, size), index[3] * size + mod(pixel, size)});
  });
}

Results lower_trilu(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const Expr diagonal = call.has_input(1) ? scalar_input(b, call, 1) : Expr(0);
  return b.map(b.shape(source), [&](const Index& index) {
    const Dim above = index.back() - index[index.size() - 2];
    const Expr kept = call.flag("upper", true) ? greater_equal(above, diagonal) : less_equal(above, diagonal);
    return select(kept, b.load(source, index), number(b.type(source), 0));
  });
}

Results lower_reverse_sequence(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const int batch_axis = normalize_axis(call.integer("batch_axis", 1), 2);
  const int time_axis = normalize_axis(call.integer("time_axis", 0), 2);
  const Shape& shape = b.shape(source);
  const Value lengths = reshape(b, call.input(1), {shape[batch_axis]});
  require_between(b, lengths, 0, shape[time_axis], "a sequence length");
  return b.map(shape, [&](const Index& index) {
    const Expr length = min(cast(DType::Int32, b.load(lengths, Index{index[batch_axis]})), Expr(shape[time_axis]));
    std::vector<Expr> position(index.begin(), index.end());
    position[time_axis] = select(less(index[time_axis], length), length - 1 - index[time_axis], index[time_axis]);
    return b.load(source, position);
  });
}

}  // namespace

Operators movement_operators() {
  return {
      {"DepthToSpace", lower_depth_to_space},   {"ReverseSequence", lower_reverse_sequence},
      {"SpaceToDepth", lower_space_to_depth},   {"Tile", lower_tile},
      {"Transpose", lower_transpose},           {"Trilu", lower_trilu},
      {"Trilu", lower_trilu, kMicrosoftDomain},
  };
}

}  // namespace webkiln
