#include "transpiler/import/operations/normalization.h"

#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/import/operations/checks.h"
#include "transpiler/import/refuse.h"

namespace webkiln {

Value inverse_deviation(Builder& b, Value variance, double epsilon) {
  return elementwise(b, variance, [&](const Expr& x) { return 1.0 / sqrt(x + epsilon); });
}

Value per_channel(Builder& b, Value parameter, Value like) {
  require_type(b, like, Elements::Floats);
  const Shape& shape = b.shape(parameter);
  const int trailing = std::max(b.rank(like) - 1 - b.rank(parameter), 0);
  if (b.rank(like) > 1 && !shape.empty()) unify(b, shape[0], b.shape(like)[1], "the parameters and the channels");
  return reshape(b, convert(b, parameter, b.type(like)), joined({shape, Shape(trailing, 1)}));
}

Value affine(Builder& b, Value source, Value scale, Value shift) {
  return elementwise(b, {source, scale, shift}, [](const std::vector<Expr>& x) { return x[0] * x[1] + x[2]; });
}

Value batch_norm(Builder& b, Value source, const Moments& statistics, Value scale, Value bias, double epsilon) {
  const Value channel_scale = per_channel(b, scale, source);
  const Value factor = elementwise(b, Op::Mul, channel_scale, inverse_deviation(b, statistics.variance, epsilon));
  const Value centered = elementwise(b, Op::Sub, source, statistics.mean);
  return affine(b, centered, factor, per_channel(b, bias, source));
}

Value response_norm(Builder& b, Value source, const ResponseNorm& norm) {
  require_rank(b, require_type(b, source, Elements::Floats), 2, kMaxRank);
  if (norm.size < 1) refuse("the size is {}, but must be positive", norm.size);
  return b.map(b.shape(source), [&](const Index& index) {
    const Expr squares = b.reduce(Op::Add, {norm.size}, [&](const Index& tap) {
      const Dim channel = index[1] + tap[0] - (norm.size - 1) / 2;
      const Expr x = b.load(source, replaced(index, 1, channel));
      return branch(within(channel, b.shape(source)[1]), x * x, 0.0);
    });
    return b.load(source, index) * pow(norm.bias + norm.weight * squares, -norm.exponent);
  });
}

Value log_softmax(Builder& b, Value source, int axis) {
  require_type(b, source, Elements::Floats);
  const Value shifted = elementwise(b, Op::Sub, source, reduce_axes(b, Op::Max, source, {axis}, true));
  const Value total = reduce_axes(b, Op::Add, shifted, {axis}, true, [](const Expr& x) { return exp(x); });
  return elementwise(b, Op::Sub, shifted, elementwise(b, total, [](const Expr& x) { return log(x); }));
}

}  // namespace webkiln
