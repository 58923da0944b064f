#include "transpiler/builder/movement.h"
#include "transpiler/builder/reductions.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/formulas.h"

namespace webkiln {
namespace {

/// Folds the axes that a Reduce operator lists. They may arrive at run time, so every axis is split in two: the part
/// that is kept and the part that is folded, one of which has an extent of 1.
class Folding {
 public:
  Folding(Builder& b, const Call& call) : b_(b), keeps_axes_(call.flag("keepdims", true)) {
    const Shape& shape = b.shape(call.input(0));
    const int rank = b.rank(call.input(0));
    axes_ = axes_argument(b, call, 1, rank).value_or(std::vector<Dim>());
    if (!call.flag("noop_with_empty_axes") && axes_.empty()) {
      for (int axis = 0; axis < rank; ++axis) axes_.emplace_back(axis);
    }
    for (int axis = 0; axis < rank; ++axis) {
      kept_.push_back(choose(lists(axes_, axis), 1, shape[axis]));
      folded_.push_back(choose(lists(axes_, axis), shape[axis], 1));
    }
    if (!static_shape(axes_)) {
      kept_ = opaque_extents(b, kept_);
      folded_ = opaque_extents(b, folded_);
    }
  }

  /// The fold of `element` over what `source` holds for one position of the result.
  Expr fold(Op combine, Value source, const Index& index, const std::function<Expr(const Expr&)>& element = {}) const {
    Shape extents = folded_;
    std::erase(extents, Dim(1));
    return b_.reduce(combine, extents, [&](const Index& inner) {
      Index position = index;
      for (std::size_t axis = 0, next = 0; axis < index.size(); ++axis) {
        if (folded_[axis] != 1) position[axis] = position[axis] + inner[next++];
      }
      return element ? element(b_.load(source, position)) : b_.load(source, position);
    });
  }

  [[nodiscard]] Dim count() const { return element_count(folded_); }
  /// A value with an extent of 1 on each folded axis.
  Value map(const std::function<Expr(const Index&)>& element) const { return b_.map(kept_, element); }
  Value result(const std::function<Expr(const Index&)>& element) const {
    return keeps_axes_ ? map(element) : reshape(b_, map(element), without_axes(b_, kept_, axes_));
  }

 private:
  Builder& b_;
  bool keeps_axes_;
  std::vector<Dim> axes_;
  Shape kept_;
  Shape folded_;
};

Expr unchanged(const Expr& x) { return x; }
Expr square(const Expr& x) { return x * x; }
Expr as_real(const Expr& x) { return is_float(x.type()) ? x : cast(DType::Float64, x); }
Expr real_root(const Expr& x) { return sqrt(as_real(x)); }
Expr real_log(const Expr& x) { return log(as_real(x)); }

template <Op Combine, Expr (*Before)(const Expr&) = unchanged, Expr (*After)(const Expr&) = unchanged>
Results lower_reduce(Builder& b, const Call& call) {
  const DType type = b.type(call.input(0));
  const Value source = type == DType::Bool ? convert(b, call.input(0), DType::UInt8) : call.input(0);
  const Folding folding(b, call);
  return folding.result(
      [&](const Index& index) { return cast(type, After(folding.fold(Combine, source, index, Before))); });
}

Results lower_reduce_mean(Builder& b, const Call& call) {
  const Folding folding(b, call);
  return folding.result([&](const Index& index) {
    const Expr sum = folding.fold(Op::Add, call.input(0), index);
    return sum / cast(sum.type(), folding.count());
  });
}

Results lower_reduce_log_sum_exp(Builder& b, const Call& call) {
  const Value source = call.input(0);
  const Folding folding(b, call);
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
