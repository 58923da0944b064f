#include "transpiler/builder/products.h"
#include "transpiler/onnx/operators/classical/classical.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Value linear_scores(Builder& b, const Call& call, std::int64_t targets) {
  const std::vector<double> coefficients = call.reals("coefficients");
  const std::int64_t count = std::ssize(coefficients);
  if (targets < 1 || count == 0 || count % targets != 0) {
    refuse("{} coefficients do not make a row for each of {} scores", count, targets);
  }
  const Value weights = b.constant(Tensor::of_floats(DType::Float32, {targets, count / targets}, coefficients));
  const Value product = matmul(b, feature_rows(b, call), transpose_matrices(b, weights));
  return plus_column_values(b, product, call.reals("intercepts"), "intercepts");
}

Results lower_linear_classifier(Builder& b, const Call& call) {
  const Integers labels = class_labels(call, "classlabels_ints");
  return classification(b, call, linear_scores(b, call, std::ssize(labels)), labels);
}

Results lower_linear_regressor(Builder& b, const Call& call) {
  const Value scores = linear_scores(b, call, call.integer("targets", 1));
  return transformed_scores(b, scores, call.string("post_transform", "NONE"));
}

}  // namespace

Operators linear_model_operators() {
  return {
      {"LinearClassifier", lower_linear_classifier, kClassicalDomain},
      {"LinearRegressor", lower_linear_regressor, kClassicalDomain},
  };
}

}  // namespace webkiln
