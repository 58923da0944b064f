#include "transpiler/builder/movement.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/tfjs/operators/families.h"
#include "transpiler/tfjs/operators/translation.h"

// Shapes, and operators that rearrange or pad a whole tensor.

namespace webkiln::tfjs {
namespace {

Results lower_identity(Builder& /*b*/, const Call& call) { return call.operands(); }

Results lower_shape(Builder& b, const Call& call) {
  std::vector<Value> shapes;
  for (const Value source : call.all_inputs()) shapes.push_back(b.vector_of(b.shape(source), DType::Int32));
  return shapes;
}

Results lower_size(Builder& b, const Call& call) { return filled(b, {}, element_count(b.shape(call.input(0)))); }

Results lower_rank(Builder& b, const Call& call) { return filled(b, {}, b.rank(call.input(0))); }

Results lower_fill(Builder& b, const Call& call) {
  const Shape shape = list_input(b, call, 0, {.low = 0});
  return filled(b, shape, scalar_input(b, call, 1));
}

template <int Element>
Results lower_like(Builder& b, const Call& call) {
  return filled(b, b.shape(call.input(0)), number(b.type(call.input(0)), Element));
}

Results lower_broadcast_to(Builder& b, const Call& call) {
  return expand(b, call.input(0), list_input(b, call, 1, {.low = 0}));
}

Results lower_expand_dims(Builder& b, const Call& call) {
  const Value source = call.input(0);
  return reshape(b, source, inserted(b.shape(source), axis_input(b, call, 1, b.rank(source) + 1), 1));
}

Results lower_squeeze(Builder& b, const Call& call) {
  return onnx(b, "Squeeze", {call.input(0)}, {{"axes", call.integers("squeeze_dims", {})}});
}

Results lower_transpose(Builder& b, const Call& call) {
  return onnx(b, "Transpose", {call.input(0)}, {{"perm", constant_list(b, call, 1)}});
}

Results lower_reverse(Builder& b, const Call& call) {
  Value result = call.input(0);
  for (const std::int64_t listed : constant_list(b, call, 1)) {
    const int axis = normalize_axis(listed, b.rank(result));
    const Dim& extent = b.shape(result)[axis];
    result = slice(b, result, axis, extent - 1, extent, -1);
  }
  return result;
}

Results lower_concat(Builder& b, const Call& call) {
  std::vector<Value> sources = call.all_inputs();
  if (sources.size() < 2) refuse("it needs an axis and at least one tensor");
  const std::size_t position = call.type == "Concat" ? 0 : sources.size() - 1;
  sources.erase(sources.begin() + static_cast<std::ptrdiff_t>(position));
  return concat(b, sources, axis_input(b, call, position, b.rank(sources[0])));
}

Results lower_pack(Builder& b, const Call& call) {
  return stack(b, call.all_inputs(), axis_of(call, b.rank(call.input(0)) + 1, 0));
}

struct Margins {
  std::vector<Dim> before;
  std::vector<Dim> after;
};

/// An input that has a pair of amounts for each of `count` axes.
Margins margins_input(Builder& b, const Call& call, std::size_t position, std::size_t count) {
  const std::vector<Dim> amounts = list_input(b, call, position, {.low = 0});
  if (amounts.size() != 2 * count) refuse("{} must hold two amounts for each of {} axes", to_string(amounts), count);
  Margins margins;
  for (std::size_t n = 0; n < count; ++n) {
    margins.before.push_back(amounts[2 * n]);
    margins.after.push_back(amounts[2 * n + 1]);
  }
  return margins;
}

Results lower_pad(Builder& b, const Call& call) {
  const auto [before, after] = margins_input(b, call, 1, b.rank(call.input(0)));
  return pad(b, call.input(0), before, after, PadMode::Constant,
             call.has_input(2) ? std::optional(scalar_input(b, call, 2)) : std::nullopt);
}

Results lower_mirror_pad(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Shape& from = b.shape(source);
  const Margins margins = margins_input(b, call, 1, from.size());
  if (call.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT") {
    return pad(b, source, margins.before, margins.after, PadMode::Reflect);
  }
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const Dim widest = max(margins.before[axis], margins.after[axis]);
    b.require(is_less(widest, from[axis] + 1), "cannot mirror {} of {} elements", {widest, from[axis]});
    shape.push_back(margins.before[axis] + from[axis] + margins.after[axis]);
  }
  return b.map(shape, [&](Index index) {
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const Dim at = index[axis] - margins.before[axis];
      index[axis] = min(max(at, -1 - at), from[axis] * 2 - 1 - at);
    }
    return b.load(source, index);
  });
}

/// The arguments of SpaceToBatchND and its inverse. They cover every axis, with blocks of 1 where they name none.
struct Blocks {
  Blocks(Builder& b, const Call& call) : sizes(list_input(b, call, 1, {.low = 1})) {
    const int rank = b.rank(ranked_input(b, call, 0, static_cast<int>(sizes.size()) + 1, kMaxRank));
    margins = margins_input(b, call, 2, sizes.size());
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

Results lower_space_to_batch(Builder& b, const Call& call) {
  const Blocks blocks(b, call);
  const Value padded = pad(b, call.input(0), blocks.margins.before, blocks.margins.after);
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

Results lower_batch_to_space(Builder& b, const Call& call) {
  const Blocks blocks(b, call);
  const Shape& from = b.shape(call.input(0));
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
    return b.load(call.input(0), index);
  });
}

}  // namespace

Operators movement_operators() {
  return {
      {"BatchToSpaceND", lower_batch_to_space},
      {"BroadcastTo", lower_broadcast_to},
      {"CheckNumerics", lower_identity},
      {"Concat", lower_concat},
      {"ConcatV2", lower_concat},
      {"ExpandDims", lower_expand_dims},
      {"Fill", lower_fill},
      {"Identity", lower_identity},
      {"IdentityN", lower_identity},
      {"MirrorPad", lower_mirror_pad},
      {"OnesLike", lower_like<1>},
      {"Pack", lower_pack},
      {"Pad", lower_pad},
      {"PadV2", lower_pad},
      {"PlaceholderWithDefault", lower_identity},
      {"Range", same_as("Range")},
      {"Rank", lower_rank},
      {"Reshape", same_as("Reshape", {{"allowzero", std::int64_t{1}}})},
      {"ReverseV2", lower_reverse},
      {"Shape", lower_shape},
      {"ShapeN", lower_shape},
      {"Size", lower_size},
      {"Snapshot", lower_identity},
      {"SpaceToBatchND", lower_space_to_batch},
      {"Squeeze", lower_squeeze},
      {"StopGradient", lower_identity},
      {"Tile", same_as("Tile")},
      {"Transpose", lower_transpose},
      {"ZerosLike", lower_like<0>},
  };
}

}  // namespace webkiln::tfjs
