#include "transpiler/import/operations/selection.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/arithmetic.h"
#include "transpiler/import/operations/indexing.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/tensorflow/families.h"

// Operators that take or give indices, which are Int32 in TensorFlow.js.

namespace webkiln::tensorflow {
namespace {

template <Op Extreme>
Results lower_position(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_input(b, call, 1, b.rank(source));
  return reshape(b, position_of_extreme(b, Extreme, source, axis, false), removed(b.shape(source), axis));
}

Results lower_top_k(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank);
  const auto [values, positions] = top_k(b, source, b.rank(source) - 1, integer_input(b, call, 1, {.low = 0}));
  return {values, positions};
}

Results lower_where(Builder& b, const Call& call) { return transpose(b, non_zero_positions(b, call.input(0)), {1, 0}); }

/// The first version of Select picks whole rows by a vector.
Results lower_select(Builder& b, const Call& call) {
  Value condition = convert(b, call.input(0), DType::Bool);
  const int rank = b.rank(call.input(1));
  if (call.type == "Select" && b.rank(condition) == 1 && rank > 1) {
    condition = reshape(b, condition, joined({b.shape(condition), Shape(rank - 1, 1)}));
  }
  return where(b, condition, call.input(1), call.input(2));
}

Results lower_gather(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank);
  const Value indices = convert(b, call.input(1), DType::Int32);
  const int axis = call.has_input(2) ? axis_input(b, call, 2, b.rank(source)) : 0;
  return gather_batched(b, source, indices, axis, call.integer("batch_dims", 0));
}

Results lower_gather_nd(Builder& b, const Call& call) { return gather_nd(b, call.input(0), call.input(1)); }

Results lower_one_hot(Builder& b, const Call& call) {
  const Value indices = call.input(0);
  const int axis = axis_of(call, b.rank(indices) + 1, -1);
  const Dim depth = integer_input(b, call, 1, {.low = 0});
  common_type(b, {call.input(2), call.input(3)});
  const Expr on = scalar_input(b, call, 2);
  const Expr off = scalar_input(b, call, 3);
  // A negative index matches nothing.
  return b.map(inserted(b.shape(indices), axis, depth), [&](const Index& index) {
    return select(equal(b.load(indices, removed(index, axis)), index[axis]), on, off);
  });
}

Results lower_scatter(Builder& b, const Call& call) {
  const Value updates = call.input(1);
  const Value zeros = filled(b, list_input(b, call, 2, {.low = 0}), number(b.type(updates), 0));
  return scatter_nd(b, zeros, call.input(0), updates, Op::Add);
}

Results lower_scatter_update(Builder& b, const Call& call) {
  return scatter_nd(b, call.input(0), call.input(1), call.input(2));
}

Results lower_sparse_to_dense(Builder& b, const Call& call) {
  Value indices = ranked_input(b, call, 0, 0, 2);
  if (b.rank(indices) < 2) indices = reshape(b, indices, {element_count(b.shape(indices)), 1});
  const Shape shape = list_input(b, call, 1, {.low = 0});
  const Value background = filled(b, shape, scalar_input(b, call, 3));
  return scatter_nd(b, background, indices, expand(b, call.input(2), {b.shape(indices)[0]}));
}

Results lower_non_max_suppression(Builder& b, const Call& call) {
  constexpr std::size_t kSigma = 5;
  if (call.has_input(kSigma) && constant_value(scalar_input(b, call, kSigma)) != 0.0) {
    refuse("soft suppression is not supported: soft_nms_sigma must be the constant 0");
  }
  const Value boxes = ranked_input(b, call, 0, 2);
  const Value scores = ranked_input(b, call, 1, 1);
  const Value triples = suppress_boxes(
      b, reshape(b, boxes, inserted(b.shape(boxes), 0, 1)), reshape(b, scores, {1, 1, b.shape(scores)[0]}),
      {.most_boxes = call.input(2), .most_overlap = call.input(3), .least_score = call.optional_input(4)});
  const Dim count = b.shape(triples)[0];
  Value kept =
      b.map({count}, [&](const Index& index) { return cast(DType::Int32, b.load(triples, Index{index[0], 2})); });
  Value kept_scores =
      b.map({count}, [&](const Index& index) { return b.load(scores, std::vector<Expr>{b.load(kept, index)}); });
  if (call.flag("pad_to_max_output_size")) {
    const Dim missing = integer_input(b, call, 2, {.low = 0}) - count;
    kept = pad(b, kept, {0}, {missing});
    kept_scores = pad(b, kept_scores, {0}, {missing});
  }
  const Value valid = filled(b, {}, count);
  return {kept, call.type == "NonMaxSuppressionV5" ? kept_scores : valid, valid};
}

}  // namespace

Operators selection_operators() {
  return {
      {"ArgMax", lower_position<Op::Max>},
      {"ArgMin", lower_position<Op::Min>},
      {"Gather", lower_gather},
      {"GatherNd", lower_gather_nd},
      {"GatherV2", lower_gather},
      {"NonMaxSuppressionV2", lower_non_max_suppression},
      {"NonMaxSuppressionV3", lower_non_max_suppression},
      {"NonMaxSuppressionV4", lower_non_max_suppression},
      {"NonMaxSuppressionV5", lower_non_max_suppression},
      {"OneHot", lower_one_hot},
      {"ScatterNd", lower_scatter},
      {"Select", lower_select},
      {"SelectV2", lower_select},
      {"SparseToDense", lower_sparse_to_dense},
      {"TensorScatterUpdate", lower_scatter_update},
      {"TopKV2", lower_top_k},
      {"Where", lower_where},
  };
}

}  // namespace webkiln::tensorflow
