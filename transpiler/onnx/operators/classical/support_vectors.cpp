// Support vector machines, in the layout that libsvm gives them.

#include <numeric>

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/limits.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/import/refuse.h"
#include "transpiler/onnx/operators/classical/classical.h"
#include "transpiler/onnx/operators/classical/coupling.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Value matrix_of(Builder& b, const std::vector<double>& numbers, std::int64_t rows, std::string_view name) {
  const std::int64_t count = std::ssize(numbers);
  if (rows < 1 || count == 0 || count % rows != 0)
    refuse("the {} entries of {} do not make {} rows", count, name, rows);
  return b.constant(Tensor::of_floats(DType::Float32, {rows, count / rows}, numbers));
}

/// [rows, vectors]: the kernel of each row of input 0 with each support vector.
Value kernel_values(Builder& b, const Call& call, std::int64_t vector_count) {
  const Value x = feature_rows(b, call);
  const Value vectors = matrix_of(b, call.reals("support_vectors"), vector_count, "support_vectors");
  const Dim features =
      unify(b, b.shape(x)[1], b.shape(vectors)[1], "the features of the input and of a support vector");
  const std::string kernel = call.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<double> parameters = call.reals("kernel_params");
  parameters.resize(3);
  const double gamma = parameters[0];
  if (kernel == "RBF") {
    // From the differences, since a product would lose the distance between near points far from zero.
    return b.map({b.shape(x)[0], vector_count}, [&](const Index& at) {
      return exp(-gamma * b.reduce(Op::Add, {features}, [&](const Index& feature) {
        const Expr difference = b.load(x, Index{at[0], feature[0]}) - b.load(vectors, Index{at[1], feature[0]});
        return difference * difference;
      }));
    });
  }
  return elementwise(b, matmul(b, x, transpose_matrices(b, vectors)), [&](const Expr& product) {
    if (kernel == "LINEAR") return product;
    const Expr scaled = product * gamma + parameters[1];
    return kernel == "POLY" ? pow(scaled, parameters[2]) : tanh(scaled);
  });
}

void refuse_transform(const Call& call) {
  const std::string transform = call.string("post_transform", "NONE");
  if (transform != "NONE") refuse("the post_transform {} is not supported for a support vector machine", transform);
}

Results lower_svm_regressor(Builder& b, const Call& call) {
  const std::int64_t vector_count = call.integer("n_supports", 0);
  if (vector_count == 0) call.ignore({"support_vectors", "kernel_type", "kernel_params"});
  const Value terms = vector_count == 0 ? feature_rows(b, call) : kernel_values(b, call, vector_count);
  const Value weights = transpose_matrices(b, matrix_of(b, call.reals("coefficients"), 1, "coefficients"));
  const Value scores = plus_column_values(b, matmul(b, terms, weights), call.reals("rho"), "rho");
  refuse_transform(call);
  if (!call.flag("one_class")) return scores;
  return elementwise(b, scores,
                     [](const Expr& score) { return cast(DType::Float32, select(greater(score, 0.0), 1, -1)); });
}

/// Where two classes stand among the pairs (0, 1), (0, 2) and so on to (1, 2) and beyond. `first` is the lesser.
Dim pair_of(const Dim& first, const Dim& second, std::int64_t classes) {
  return floor_div(first * (2 * classes - 3 - first), 2) + second - 1;
}

/// [rows, pairs]: for each two classes, a number that is positive where the first wins.
Value decisions_of(Builder& b, const Call& call, std::int64_t classes) {
  const Integers counts = call.integers("vectors_per_class");
  const auto is_count = [](std::int64_t count) { return count >= 0 && count < INT32_MAX; };
  if (classes < 2 || std::ssize(counts) != classes || !std::ranges::all_of(counts, is_count)) {
    refuse("vectors_per_class must have a count for each of two or more classes");
  }
  const std::int64_t total = std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
  const std::vector<double> coefficients = call.reals("coefficients");
  const std::vector<double> offsets = call.reals("rho");
  const std::int64_t pairs = classes * (classes - 1) / 2;
  if (std::ssize(coefficients) != total * (classes - 1) || std::ssize(offsets) != pairs) {
    refuse("{} classes and {} support vectors need {} coefficients and {} of rho", classes, total,
           total * (classes - 1), pairs);
  }
  check_tensor_limits({total, pairs});
  // A vector has a coefficient against each class but its own.
  std::vector<double> weights(total * pairs);
  for (std::int64_t own = 0, vector = 0; own < classes; ++own) {
    for (const std::int64_t end = vector + counts[own]; vector < end; ++vector) {
      for (std::int64_t other = 0; other < classes; ++other) {
        if (other == own) continue;
        const std::int64_t pair = pair_of(std::min(own, other), std::max(own, other), classes).constant();
        weights[vector * pairs + pair] = coefficients[(other < own ? other : other - 1) * total + vector];
      }
    }
  }
  const Value kernels = kernel_values(b, call, total);
  return plus_column_values(b, matmul(b, kernels, matrix_of(b, weights, total, "coefficients")), offsets, "rho");
}

/// [rows, classes, classes], from the share [rows, pairs] that goes to the first of each pair. The diagonal is zero.
Value shares_of(Builder& b, Value first_shares, std::int64_t classes) {
  return b.map({b.shape(first_shares)[0], classes, classes}, [&](const Index& at) {
    const Expr pair = clamp(pair_of(min(at[1], at[2]), max(at[1], at[2]), classes), 0, b.shape(first_shares)[1] - 1);
    const Expr share = b.load(first_shares, std::vector<Expr>{at[0], pair});
    return select(equal(at[1], at[2]), 0.0, select(less(at[1], at[2]), share, 1.0 - share));
  });
}

/// Probabilities by Platt's scaling if the model has it, and otherwise the decisions.
Value scores_of(Builder& b, const Call& call, Value decisions, std::int64_t classes) {
  const std::vector<double> slopes = call.reals("prob_a");
  const std::vector<double> offsets = call.reals("prob_b");
  if (slopes.empty())
    return classes == 2 ? concat(b, {elementwise(b, decisions, [](const Expr& x) { return -x; }), decisions}, 1)
                        : decisions;
  constexpr double kLeastChance = 1e-7;
  const Value chances = elementwise(
      b, {decisions, column_values(b, decisions, slopes, "prob_a"), column_values(b, decisions, offsets, "prob_b")},
      [](const std::vector<Expr>& x) { return clamp(sigmoid(-(x[0] * x[1] + x[2])), kLeastChance, 1 - kLeastChance); });
  return coupled_probabilities(b, shares_of(b, chances, classes));
}

Results lower_svm_classifier(Builder& b, const Call& call) {
  const Integers labels = class_labels(call, "classlabels_ints");
  const std::int64_t classes = std::ssize(labels);
  const Value decisions = decisions_of(b, call, classes);
  const Value firsts = elementwise(b, decisions, [](const Expr& x) { return cast(DType::Float32, greater(x, 0.0)); });
  const Value votes = reduce_axes(b, Op::Add, shares_of(b, firsts, classes), {2}, false);
  refuse_transform(call);
  return {classification(b, call, votes, labels).operands[0], scores_of(b, call, decisions, classes)};
}

}  // namespace

Operators support_vector_operators() {
  return {
      {"SVMClassifier", lower_svm_classifier, kClassicalDomain},
      {"SVMRegressor", lower_svm_regressor, kClassicalDomain},
  };
}

}  // namespace webkiln
