#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/products.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/einsum.h"
#include "transpiler/onnx/operators/elementwise/fused_activation.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

Expr scaled(const Expr& x, double factor) {
  if (factor == 1) return x;
  return is_float(x.type()) ? x * factor : cast(x.type(), cast(DType::Float64, x) * factor);
}

Results lower_matmul(Builder& b, const Call& call) { return matmul(b, call.input(0), call.input(1)); }

Results lower_gemm(Builder& b, const Call& call) {
  const auto matrix = [&](Value value, std::string_view transposed) {
    return call.flag(transposed) && b.rank(value) > 1 ? transpose_matrices(b, value) : value;
  };
  const Value left = matrix(call.version < 29 ? ranked_input(b, call, 0, 2) : call.input(0), "transA");
  const Value product = matmul(b, left, matrix(ranked_input(b, call, 1, 2), "transB"));
  const double alpha = call.real("alpha", 1.0);
  double beta = call.real("beta", 1.0);
  if (!call.optional_input(2)) beta = 0;
  if (alpha == 1 && beta == 0) return product;
  if (beta != 0) common_type(b, {product, call.input(2)});
  const Shape& shape = b.shape(product);
  return b.map(shape, [&](const Index& index) {
    const Expr term = scaled(b.load(product, index), alpha);
    return beta == 0 ? term : term + scaled(load_broadcast(b, call.input(2), index, shape), beta);
  });
}

Results lower_fused_gemm(Builder& b, const Call& call) {
  return fused_activation(b, call, lower_gemm(b, call).operands.front().value);
}

Results lower_fused_matmul(Builder& b, const Call& call) {
  const auto side = [&](std::size_t position, const std::string& letter) {
    Value value = call.input(position);
    const bool is_matrix = b.rank(value) > 1;
    if (call.flag("transBatch" + letter) && is_matrix) value = move_axis(b, value, 0, b.rank(value) - 2);
    return call.flag("trans" + letter) && is_matrix ? transpose_matrices(b, value) : value;
  };
  const Value left = side(0, "A");
  return elementwise(b, matmul(b, left, side(1, "B")),
                     [&](const Expr& x) { return scaled(x, call.real("alpha", 1.0)); });
}

/// Each row times the matrices that it selects, which are read in place.
Results lower_grouped_matmul(Builder& b, const Call& call) {
  const Value rows = ranked_input(b, call, 0, 2);
  Value weights = ranked_input(b, call, 1, 3);
  if (call.flag("transB")) weights = transpose_matrices(b, weights);
  common_type(b, {rows, weights});
  const Shape& sizes = b.shape(weights);
  const Dim depth = unify(b, b.shape(rows)[1], sizes[1], "the inner extents");
  const Value numbers = b.map({sizes[0]}, [](const Index& index) { return index[0]; });
  const Value groups = gather(b, numbers, ranked_input(b, call, 2, 2), 0);
  const Dim count = unify(b, b.shape(rows)[0], b.shape(groups)[0], "the rows of the input and of the group indices");
  const Value product = b.map({count, b.shape(groups)[1], sizes[2]}, [&](const Index& index) {
    const Expr group = b.load(groups, part(index, 0, 2));
    return b.reduce(Op::Add, {depth}, [&](const Index& inner) {
      return b.load(rows, Index{index[0], inner[0]}) * b.load(weights, std::vector<Expr>{group, inner[0], index[2]});
    });
  });
  if (!call.has_input(3)) return product;
  const Value biases = shaped_input(b, call, 3, {sizes[0], sizes[2]}, "the bias");
  return elementwise(b, Op::Add, product, gather(b, biases, groups, 0));
}

Results lower_einsum(Builder& b, const Call& call) { return einsum(b, call.string("equation"), call.all_inputs()); }

}  // namespace

Operators product_operators() {
  return {
      {"Einsum", lower_einsum},
      {"Gemm", lower_gemm},
      {"GroupedMatMul", lower_grouped_matmul},
      {"MatMul", lower_matmul},
      {"FusedGemm", lower_fused_gemm, kMicrosoftDomain},
      {"FusedMatMul", lower_fused_matmul, kMicrosoftDomain},
      {"TransposeMatMul", lower_fused_matmul, kMicrosoftDomain},
  };
}

}  // namespace webkiln
