#include "transpiler/onnx/operators/classical/classical.h"

#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/formulas.h"

namespace webkiln {

Value feature_rows(Builder& b, const Call& call, DType type) {
  const Value x = convert(b, ranked_input(b, call, 0, 1, 2), type);
  return b.rank(x) == 1 ? reshape(b, x, inserted(b.shape(x), 0, 1)) : x;
}

Value column_values(Builder& b, Value matrix, const std::vector<double>& numbers, std::string_view name) {
  const std::int64_t count = std::ssize(numbers);
  if (count != 1) unify(b, count, b.shape(matrix).back(), text("the entries of {} and the columns", name));
  return b.constant(Tensor::of_floats(b.type(matrix), {count}, numbers));
}

Value plus_column_values(Builder& b, Value matrix, const std::vector<double>& numbers, std::string_view name) {
  return numbers.empty() ? matrix : elementwise(b, Op::Add, matrix, column_values(b, matrix, numbers, name));
}

Value transformed_scores(Builder& b, Value scores, std::string_view transform) {
  if (transform == "NONE") return scores;
  if (transform == "SOFTMAX") return softmax(b, scores, 1);
  if (transform == "LOGISTIC") return elementwise(b, scores, sigmoid);
  refuse("the post_transform {} is not supported; use NONE, SOFTMAX or LOGISTIC", transform);
}

Integers class_labels(const Call& call, std::string_view integer_attribute) {
  Integers positions(call.strings("classlabels_strings").size());
  std::iota(positions.begin(), positions.end(), 0);
  Integers labels = positions.empty() ? call.integers(integer_attribute) : positions;
  if (labels.empty()) refuse("there are no class labels");
  return labels;
}

Results classification(Builder& b, const Call& call, Value scores, const Integers& labels, double rounding) {
  const auto levelled = [&](const Expr& score, const Expr& highest) { return min(score, highest - rounding); };
  const Value ranked =
      rounding > 0 ? elementwise(b, scores, reduce_axes(b, Op::Max, scores, {1}, true), levelled) : scores;
  const Value best = reshape(b, position_of_extreme(b, Op::Max, ranked, 1, false), {b.shape(scores)[0]});
  const Value label = take(b, b.constant(Tensor::of_integers(DType::Int64, {std::ssize(labels)}, labels)), best, 0);
  b.graph()[label].strings = call.strings("classlabels_strings");
  return {label, convert(b, transformed_scores(b, scores, call.string("post_transform", "NONE")), DType::Float32)};
}

}  // namespace webkiln
