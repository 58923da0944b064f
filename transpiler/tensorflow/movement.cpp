#include "transpiler/builder/movement.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/common_lowerings.h"
#include "transpiler/import/operations/blocks.h"
#include "transpiler/import/operations/shaping.h"
#include "transpiler/tensorflow/families.h"

// Shapes, and operators that rearrange or pad a whole tensor.

namespace webkiln::tensorflow {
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

Results lower_reshape(Builder& b, const Call& call) {
  return reshape_inferring(b, call.input(0), list_input(b, call, 1, {.low = -1}));
}

Results lower_tile(Builder& b, const Call& call) { return tile(b, call.input(0), list_input(b, call, 1, {.low = 0})); }

Results lower_squeeze(Builder& b, const Call& call) {
  std::vector<Dim> axes;
  for (const std::int64_t axis : call.integers("squeeze_dims", {}))
    axes.emplace_back(normalize_axis(axis, b.rank(call.input(0))));
  return squeeze(b, call.input(0), axes);
}

Results lower_transpose(Builder& b, const Call& call) { return permute(b, call.input(0), constant_list(b, call, 1)); }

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
  const Margins margins = margins_input(b, call, 1, b.rank(source));
  if (call.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT") {
    return pad(b, source, margins.before, margins.after, PadMode::Reflect);
  }
  return pad_symmetrically(b, source, margins);
}

template <Value (*Move)(Builder&, Value, const Shape&, const Margins&)>
Results lower_batch_blocks(Builder& b, const Call& call) {
  const Shape sizes = list_input(b, call, 1, {.low = 1});
  return Move(b, call.input(0), sizes, margins_input(b, call, 2, sizes.size()));
}

}  // namespace

Operators movement_operators() {
  return {
      {"BatchToSpaceND", lower_batch_blocks<batch_to_space>},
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
      {"Range", lower_range},
      {"Rank", lower_rank},
      {"Reshape", lower_reshape},
      {"ReverseV2", lower_reverse},
      {"Shape", lower_shape},
      {"ShapeN", lower_shape},
      {"Size", lower_size},
      {"Snapshot", lower_identity},
      {"SpaceToBatchND", lower_batch_blocks<space_to_batch>},
      {"Squeeze", lower_squeeze},
      {"StopGradient", lower_identity},
      {"Tile", lower_tile},
      {"Transpose", lower_transpose},
      {"ZerosLike", lower_like<0>},
  };
}

}  // namespace webkiln::tensorflow
