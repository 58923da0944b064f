#include "transpiler/builder/products.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// [..., M, K] x [..., K, N], where the leading extents and K are structurally equal.
Value multiply_matrices(Builder& b, Value left, Value right, const MatMul& settings) {
  const std::size_t column_axis = b.rank(left) - 1;
  const Shape shape = replaced(b.shape(left), column_axis, b.shape(right).back());
  const Dim depth = b.shape(left).back();
  if (b.type(left) == DType::Float32 && depth != 0 && element_count(shape) != 0) {
    const Value product = b.graph().new_value(DType::Float32, shape);
    b.add(settings, {left, right}, {product});
    return product;
  }
  return b.map(shape, [&](const Index& index) {
    return b.reduce(Op::Add, {depth}, [&](const Index& k) {
      return b.load(left, replaced(index, column_axis, k[0])) * b.load(right, replaced(index, column_axis - 1, k[0]));
    });
  });
}

/// `source` as matrices of `size`, which its own are known to equal, repeated over `batch`.
Value spread(Builder& b, Value source, const Shape& batch, const Shape& size) {
  const Shape shape = joined({batch, size});
  if (b.shape(source) == shape) return source;
  const Shape own_batch = part(b.shape(source), 0, b.rank(source) - 2);
  return b.map(shape, [&](const Index& index) {
    const Index matrix = broadcast_index(part(index, 0, batch.size()), own_batch, batch);
    return b.load(source, joined({matrix, part(index, batch.size())}));
  });
}

}  // namespace

Value matmul(Builder& b, Value left, Value right, const MatMul& settings) {
  common_type(b, {left, right});
  const Shape& left_shape = b.shape(left);
  const Shape& right_shape = b.shape(right);
  if (left_shape.empty() || right_shape.empty()) fail(Fault::Model, "a scalar is not a matrix; use Mul");
  if (right_shape.size() == 1) {
    const Value product = matmul(b, left, reshape(b, right, {right_shape[0], 1}), settings);
    return reshape(b, product, removed(b.shape(product), b.rank(product) - 1));
  }
  if (left_shape.size() == 1) {
    const Value product = matmul(b, reshape(b, left, {1, left_shape[0]}), right, settings);
    return reshape(b, product, removed(b.shape(product), b.rank(product) - 2));
  }
  const Dim rows = left_shape[left_shape.size() - 2];
  const Dim columns = right_shape.back();
  const Dim depth = unify(b, left_shape.back(), right_shape[right_shape.size() - 2],
                          text("the inner extents of {} x {}", to_string(left_shape), to_string(right_shape)));
  const Shape right_batch = part(right_shape, 0, right_shape.size() - 2);
  const Shape batch = broadcast_shapes(b, {part(left_shape, 0, left_shape.size() - 2), right_batch});
  const Value lefts = spread(b, left, batch, {rows, depth});
  if (element_count(right_batch) != 1 || (batch == right_batch && !batch.empty())) {
    return multiply_matrices(b, lefts, spread(b, right, batch, {depth, columns}), settings);
  }
  // One right matrix serves the whole batch, whose matrices are then just more rows.
  const Value weights = reshape(b, spread(b, right, right_batch, {depth, columns}), {depth, columns});
  const Value product =
      multiply_matrices(b, reshape(b, lefts, {element_count(batch) * rows, depth}), weights, settings);
  return reshape(b, product, joined({batch, {rows, columns}}));
}

Value transpose_matrices(Builder& b, Value source) {
  return move_axis(b, source, b.rank(source) - 1, b.rank(source) - 2);
}

}  // namespace webkiln
