#include "transpiler/builder/elementwise.h"
#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/import/arguments.h"
#include "transpiler/import/operations/folding.h"
#include "transpiler/import/operations/formulas.h"
#include "transpiler/onnx/operators/attributes.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

/// The axes that a Reduce operator folds.
Folding folding_of(Builder& b, const Call& call) {
  const int rank = b.rank(call.input(0));
  std::vector<Dim> axes = axes_argument(b, call, 1, rank).value_or(std::vector<Dim>());
  if (!call.flag("noop_with_empty_axes") && axes.empty()) {
    for (int axis = 0; axis < rank; ++axis) axes.emplace_back(axis);
  }
  return {b, b.shape(call.input(0)), axes, call.flag("keepdims", true)};
}

Expr unchanged(const Expr& x) { return x; }
Expr as_real(const Expr& x) { return is_float(x.type()) ? x : cast(DType::Float64, x); }
Expr real_root(const Expr& x) { return sqrt(as_real(x)); }
Expr real_log(const Expr& x) { return log(as_real(x)); }

template <Op Combine, Expr (*Before)(const Expr&) = unchanged, Expr (*After)(const Expr&) = unchanged>
Results lower_reduce(Builder& b, const Call& call) {
  return folding_of(b, call).reduce(Combine, call.input(0), Before, After);
}

Results lower_reduce_mean(Builder& b, const Call& call) { return folding_of(b, call).mean(call.input(0)); }

Results lower_reduce_log_sum_exp(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Folding folding = folding_of(b, call);
  const Value shift = folding.map([&](const Index& index) {
    const Expr peak = as_real(folding.fold(Op::Max, source, index));
    return select(is_infinite(peak), 0.0, peak);
  });
  return folding.result([&](const Index& index) {
    const Expr peak = b.load(shift, index);
    const Expr sum = folding.fold(Op::Add, source, index, [&](const Expr& x) { return exp(as_real(x) - peak); });
    return cast(b.type(source), log(sum) + peak);
  });
}

template <Op Extreme>
Results lower_arg_extreme(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const int axis = axis_of(call, b.rank(source), 0);
  const Value positions =
      convert(b, position_of_extreme(b, Extreme, source, axis, call.flag("select_last_index")), DType::Int64);
  return call.flag("keepdims", true) ? positions : reshape(b, positions, removed(b.shape(positions), axis));
}

}  // namespace

Operators reduction_operators() {
  return {
      {"ArgMax", lower_arg_extreme<Op::Max>},
      {"ArgMin", lower_arg_extreme<Op::Min>},
      {"ReduceL1", lower_reduce<Op::Add, abs>},
      {"ReduceL2", lower_reduce<Op::Add, square, real_root>},
      {"ReduceLogSum", lower_reduce<Op::Add, unchanged, real_log>},
      {"ReduceLogSumExp", lower_reduce_log_sum_exp},
      {"ReduceMax", lower_reduce<Op::Max>},
      {"ReduceMean", lower_reduce_mean},
      {"ReduceMin", lower_reduce<Op::Min>},
      {"ReduceProd", lower_reduce<Op::Mul>},
      {"ReduceSum", lower_reduce<Op::Add>},
      {"ReduceSumSquare", lower_reduce<Op::Add, square>},
  };
}

}  // namespace webkiln
