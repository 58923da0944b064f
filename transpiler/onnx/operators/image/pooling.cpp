#include "transpiler/import/operations/pooling.h"
#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/image/windows.h"

namespace webkiln {
namespace {

/// A global operator has a single window over all spatial axes.
Pool pool_of(Builder& b, const Call& call) {
  const Value source = ranked_input(b, call, 0, 2, kMaxRank);
  const Shape extents = part(b.shape(source), 2);
  if (!call.type.starts_with("Global"))
    return {b, source, slides_over(b, call, extents, shape_of(call.integers("kernel_shape")))};
  Slides slides;
  for (const Dim& extent : extents) slides.push_back({.size = extent, .count = 1});
  return {b, source, slides};
}

Results lower_max_pool(Builder& b, const Call& call) {
  const Pool pool = pool_of(b, call);
  const Value peaks = pool.maximum();
  const bool is_column_major = call.flag("storage_order");
  if (!call.wants_output(1)) return peaks;

  const Shape& shape = b.shape(call.input(0));
  const Value offsets = pool.map([&](const Index& index) {
    const Expr first = pool.fold(Op::Min, index, [&](const Index& at) {
      return select(equal(pool.load(at), b.load(peaks, index)), flatten(at, shape), highest(DType::Int32));
    });
    if (!is_column_major) return cast(DType::Int64, first);
    // The same position, with the spatial axes in column-major order.
    Expr offset = 0;
    Expr rest = first;
    for (std::size_t axis = shape.size(); axis-- > 2;) {
      offset = offset * shape[axis] + rest % shape[axis];
      rest = rest / shape[axis];
    }
    return cast(DType::Int64, rest * element_count(part(shape, 2)) + offset);
  });
  return {peaks, offsets};
}

Results lower_average_pool(Builder& b, const Call& call) {
  return pool_of(b, call).average(call.flag("count_include_pad"));
}

Results lower_lp_pool(Builder& b, const Call& call) {
  float_input(b, call);
  const double p = call.real("p", 2.0);
  const Pool pool = pool_of(b, call);
  return pool.map([&](const Index& index) {
    const Expr sum = pool.fold(Op::Add, index, [&](const Index& at) {
      const Expr x = pool.load(at);
      return p == 2 ? x * x : pow(abs(x), p);
    });
    return p == 2 ? sqrt(sum) : pow(sum, 1 / p);
  });
}

}  // namespace

Operators pooling_operators() {
  return {
      {"AveragePool", lower_average_pool}, {"GlobalAveragePool", lower_average_pool},
      {"GlobalLpPool", lower_lp_pool},     {"GlobalMaxPool", lower_max_pool},
      {"LpPool", lower_lp_pool},           {"MaxPool", lower_max_pool},
  };
}

}  // namespace webkiln
