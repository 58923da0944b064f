// Constants, shapes, control flow, and operators that rearrange a whole tensor.

#include "transpiler/builder/movement.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/guards.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/axes.h"
#include "transpiler/import/operations/shaping.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {
namespace {

using tensorflow::borrowed;

Results lower_constant(Builder& b, const Call& call) {
  return Operand(b.constant(call.tensor("value")), call.tensor("value").dtype());
}

/// The shape is an input if that is a vector of integers, and otherwise an option.
Results lower_reshape(Builder& b, const Call& call) {
  const Integers option = call.integers("new_shape", {});
  if (call.has_input(1) && b.rank(call.input(1)) == 1 && is_integer(b.type(call.input(1)))) {
    return reshape_inferring(b, call.input(0), list_input(b, call, 1, {.low = -1}));
  }
  if (std::ranges::any_of(option, [](std::int64_t extent) { return extent < -1; })) {
    refuse("the shape {} has an extent below -1", to_string(shape_of(option)));
  }
  // Old converters wrote [0] for a scalar.
  return reshape_inferring(b, call.input(0), option == Integers{0} ? Shape{} : shape_of(option));
}

Results lower_concatenation(Builder& b, const Call& call) {
  return concat(b, call.all_inputs(), axis_of(call, b.rank(call.input(0)), 0));
}

Results lower_mirror_pad(Builder& b, const Call& call) {
  return borrowed("MirrorPad", {{"mode", call.flag("is_symmetric") ? "SYMMETRIC" : "REFLECT"}})(b, call);
}

Results lower_broadcast_args(Builder& b, const Call& call) {
  const Shape first = list_input(b, call, 0, {.low = 0});
  return b.vector_of(broadcast_shapes(b, {first, list_input(b, call, 1, {.low = 0})}));
}

/// A start is moved as far as it must for the update to fit.
Results lower_update_slice(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Value update = ranked_input(b, call, 1, b.rank(source));
  const Value starts = shaped_input(b, call, 2, {b.rank(source)}, "the starts", Elements::Integers);
  common_type(b, {source, update});
  const Shape& shape = b.shape(source);
  const Shape& size = b.shape(update);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    b.require(is_less(size[axis], shape[axis] + 1), "an update of extent {} does not fit an axis of {}",
              {size[axis], shape[axis]});
  }
  return b.map(shape, [&](const Index& index) {
    std::vector<Expr> position;
    Expr is_updated = number(DType::Bool, 1);
    for (int axis = 0; axis < b.rank(source); ++axis) {
      const Expr start = clamp(cast(DType::Int32, b.load(starts, Index{axis})), 0, shape[axis] - size[axis]);
      position.push_back(Expr(index[axis]) - start);
      is_updated = is_updated & within(position.back(), size[axis]);
    }
    return branch(is_updated, b.load(update, position), b.load(source, index));
  });
}

Results lower_reverse_sequence(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const int time = normalize_axis(call.integer("seq_dim"), b.rank(source));
  const int batch = normalize_axis(call.integer("batch_dim"), b.rank(source));
  const Value lengths = shaped_input(b, call, 1, {b.shape(source)[batch]}, "the lengths", Elements::Integers);
  const Dim longest = b.shape(source)[time];
  require_between(b, lengths, 0, longest, "a sequence length");
  return b.map(b.shape(source), [&](const Index& index) {
    const Expr length = clamp(cast(DType::Int32, b.load(lengths, Index{index[batch]})), 0, longest);
    std::vector<Expr> position(index.begin(), index.end());
    position[time] = select(less(index[time], length), length - 1 - index[time], index[time]);
    return b.load(source, position);
  });
}

Results lower_diagonal(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank - 1);
  const int rank = b.rank(source);
  return b.map(joined({b.shape(source), {b.shape(source).back()}}), [&](const Index& index) {
    return select(equal(index[rank - 1], index[rank]), b.load(source, part(index, 0, rank)), number(b.type(source), 0));
  });
}

Results lower_set_diagonal(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const Shape& shape = b.shape(source);
  const int last = b.rank(source) - 1;
  const Value diagonal = shaped_input(
      b, call, 1, replaced(removed(shape, last), last - 1, min(shape[last - 1], shape[last])), "the diagonal");
  common_type(b, {source, diagonal});
  return b.map(shape, [&](const Index& index) {
    return branch(equal(index[last - 1], index[last]), b.load(diagonal, removed(index, last)), b.load(source, index));
  });
}

}  // namespace

Rows movement_operators() {
  return {
      {"BATCH_TO_SPACE_ND", borrowed("BatchToSpaceND"), Takes::SameSteps},
      {"BROADCAST_ARGS", lower_broadcast_args},
      {"BROADCAST_TO", borrowed("BroadcastTo"), Takes::SameSteps},
      {"CONCATENATION", lower_concatenation, Takes::SameSteps},
      {"CONSTANT", lower_constant, Takes::Codes},
      {"DYNAMIC_UPDATE_SLICE", lower_update_slice, Takes::SameSteps},
      {"EXPAND_DIMS", borrowed("ExpandDims"), Takes::SameSteps},
      {"FILL", borrowed("Fill"), Takes::SameSteps},
      {"IF", borrowed("If"), Takes::Codes},
      {"MATRIX_DIAG", lower_diagonal, Takes::SameSteps},
      {"MATRIX_SET_DIAG", lower_set_diagonal, Takes::SameSteps},
      {"MIRROR_PAD", lower_mirror_pad, Takes::SameSteps},
      {"PACK", borrowed("Pack"), Takes::SameSteps},
      {"PAD", borrowed("Pad"), Takes::SameSteps},
      {"PADV2", borrowed("PadV2"), Takes::SameSteps},
      {"RANGE", borrowed("Range")},
      {"RANK", borrowed("Rank"), Takes::SameSteps},
      {"RESHAPE", lower_reshape, Takes::SameSteps},
      {"REVERSE_SEQUENCE", lower_reverse_sequence, Takes::SameSteps},
      {"REVERSE_V2", borrowed("ReverseV2"), Takes::SameSteps},
      {"SHAPE", borrowed("Shape"), Takes::SameSteps},
      {"SLICE", borrowed("Slice"), Takes::SameSteps},
      {"SPACE_TO_BATCH_ND", borrowed("SpaceToBatchND"), Takes::SameSteps},
      {"SPLIT", borrowed("Split"), Takes::SameSteps},
      {"SPLIT_V", borrowed("SplitV"), Takes::SameSteps},
      {"SQUEEZE", borrowed("Squeeze"), Takes::SameSteps},
      {"STABLEHLO_COMPOSITE", borrowed("PartitionedCall"), Takes::Codes},
      {"STRIDED_SLICE", borrowed("StridedSlice"), Takes::SameSteps},
      {"TILE", borrowed("Tile"), Takes::SameSteps},
      {"TRANSPOSE", borrowed("Transpose"), Takes::SameSteps},
      {"UNPACK", borrowed("Unpack"), Takes::SameSteps},
      {"WHILE", borrowed("While"), Takes::Codes},
      {"ZEROS_LIKE", borrowed("ZerosLike"), Takes::SameSteps},
  };
}

}  // namespace webkiln::tflite
