// Operators that take or give indices.

#include <cfloat>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/ordering.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/indexing.h"
#include "transpiler/tensorflow/table.h"
#include "transpiler/tflite/operators/families.h"

namespace webkiln::tflite {
namespace {

using tensorflow::borrowed;

Results lower_gather(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 1, kMaxRank);
  const Value indices = typed_input(b, call, 1, Elements::Integers);
  return gather_batched(b, source, indices, axis_of(call, b.rank(source), 0), call.integer("batch_dims", 0));
}

Results lower_embedding(Builder& b, const Call& call) {
  return gather(b, ranked_input(b, call, 1, 2, kMaxRank), typed_input(b, call, 0, Elements::Integers), 0);
}

/// Folds the slices of input 0 by the segments that input 1 gives them. A negative segment drops its slice.
Value fold_segments(Builder& b, const Call& call, Op combine, const Dim& count) {
  const Value data = typed_input(b, call, 0, Elements::Numbers);
  const Value segments = ranked_input(b, call, 1, 0, b.rank(data), Elements::Integers);
  require_shape(b, segments, part(b.shape(data), 0, b.rank(segments)), "the segments");
  const Shape slice_shape = part(b.shape(data), b.rank(segments));
  const Dim rows = element_count(b.shape(segments));
  const Dim width = element_count(slice_shape);
  // An empty segment has the largest finite number, where a reduction would have an infinity.
  Expr start = identity_of(combine, b.type(data));
  if (is_float(start.type())) start = clamp(start, double{-FLT_MAX}, double{FLT_MAX});
  const Value totals =
      scatter_rows(b, filled(b, {count, width}, start), reshape(b, convert(b, segments, DType::Int32), {rows}),
                   reshape(b, data, {rows, width}), combine);
  return reshape(b, totals, inserted(slice_shape, 0, count));
}

template <Op Combine>
Results lower_unsorted_segments(Builder& b, const Call& call) {
  return fold_segments(b, call, Combine, integer_input(b, call, 2, {.low = 0}));
}

Results lower_segment_sum(Builder& b, const Call& call) {
  const Value last = reduce_axes(b, Op::Max, ranked_input(b, call, 1, 1, Elements::Integers), {0}, true);
  return fold_segments(b, call, Op::Add, max(b.dims_of(last)[0] + 1, 0));
}

}  // namespace

Rows selection_operators() {
  const decltype(Call::attributes) padded{{"pad_to_max_output_size", 1}};
  return {
      {"ARG_MAX", borrowed("ArgMax")},
      {"ARG_MIN", borrowed("ArgMin")},
      {"EMBEDDING_LOOKUP", lower_embedding, Takes::SameSteps},
      {"GATHER", lower_gather, Takes::SameSteps},
      {"GATHER_ND", borrowed("GatherNd"), Takes::SameSteps},
      {"NON_MAX_SUPPRESSION_V4", borrowed("NonMaxSuppressionV4", padded)},
      {"NON_MAX_SUPPRESSION_V5", borrowed("NonMaxSuppressionV5", padded)},
      {"ONE_HOT", borrowed("OneHot")},
      {"SCATTER_ND", borrowed("ScatterNd")},
      {"SEGMENT_SUM", lower_segment_sum},
      {"SELECT", borrowed("Select"), Takes::SameSteps},
      {"SELECT_V2", borrowed("SelectV2"), Takes::SameSteps},
      {"SPARSE_TO_DENSE", borrowed("SparseToDense")},
      {"TOPK_V2", borrowed("TopKV2"), Takes::SameSteps},
      {"UNSORTED_SEGMENT_MAX", lower_unsorted_segments<Op::Max>},
      {"UNSORTED_SEGMENT_MIN", lower_unsorted_segments<Op::Min>},
      {"UNSORTED_SEGMENT_PROD", lower_unsorted_segments<Op::Mul>},
      {"UNSORTED_SEGMENT_SUM", lower_unsorted_segments<Op::Add>},
      {"WHERE", borrowed("Where")},
  };
}

}  // namespace webkiln::tflite
