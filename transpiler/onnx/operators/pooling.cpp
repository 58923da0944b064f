#include "transpiler/builder/movement.h"
#include "transpiler/onnx/arguments.h"
#include "transpiler/onnx/operators/families.h"
#include "transpiler/onnx/operators/formulas.h"
#include "transpiler/onnx/operators/windows.h"

namespace webkiln {
namespace {

/// The windows of a pooling operator. A global one has a single window over all spatial axes.
class Pool {
 public:
  Pool(Builder& b, const Call& call)
      : b_(b), source_(ranked_input(b, call, 0, 2, kMaxRank)), extents_(part(b.shape(source_), 2)) {
    if (call.type.starts_with("Global")) {
      for (const Dim& extent : extents_) slides_.push_back({.size = extent, .count = 1});
    } else {
      slides_ = slides_over(b, call, extents_, shape_of(call.integers("kernel_shape")));
    }
  }

  Value map(const std::function<Expr(const Index&)>& element) const {
    return b_.map(joined({part(b_.shape(source_), 0, 2), window_counts(slides_)}), element);
  }

  /// Folds `element` over the positions of the source under the window at `index`, leaving out the padding.
  Expr fold(Op combine, const Index& index, const std::function<Expr(const Index&)>& element) const {
    return b_.reduce(combine, window_sizes(slides_), [&](const Index& tap) {
      const Index position = tap_position(slides_, part(index, 2), tap);
      Expr is_inside = number(DType::Bool, 1);
      for (std::size_t n = 0; n < slides_.size(); ++n) {
        if (overhangs(n, 0, extents_[n])) is_inside = is_inside & within(position[n], extents_[n]);
      }
      const Expr value = element(joined({part(index, 0, 2), position}));
      return branch(is_inside, value, identity_of(combine, value.type()));
    });
  }

  [[nodiscard]] Expr load(const Index& position) const { return b_.load(source_, position); }

  /// How many taps of the window at `index` fall on the source, or on it and its padding.
  [[nodiscard]] Expr tap_count(const Index& index, bool with_padding) const {
    Expr count = 1;
    for (std::size_t n = 0; n < slides_.size(); ++n) {
      const Slide& slide = slides_[n];
      const Dim low = with_padding ? -slide.pad_before : Dim(0);
      const Dim high = with_padding ? extents_[n] + slide.pad_after : extents_[n];
      const Dim first = slide.position(index[2 + n], 0);
      const Dim taps =
          min(ceil_div(high - first, slide.dilation), slide.size) - max(ceil_div(low - first, slide.dilation), 0);
      count = count * (overhangs(n, low, high) ? max(taps, 1) : slide.size);
    }
    return count;
  }

 private:
  /// Whether any window may reach outside [low, high) along this spatial axis.
  [[nodiscard]] bool overhangs(std::size_t n, const Dim& low, const Dim& high) const {
    const Slide& slide = slides_[n];
    return !provably_at_most(low, slide.position(0, 0)) ||
           !provably_less(slide.position(slide.count - 1, slide.size - 1), high);
  }

  Builder& b_;
  Value source_;
  Shape extents_;
  Slides slides_;
};

Results lower_max_pool(Builder& b, const Call& call) {
  const Pool pool(b, call);
  const Value peaks = pool.map(
      [&](const Index& index) { return pool.fold(Op::Max, index, [&](const Index& at) { return pool.load(at); }); });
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
  const DType type = b.type(float_input(b, call));
  const Pool pool(b, call);
  return pool.map([&](const Index& index) {
    const Expr sum = pool.fold(Op::Add, index, [&](const Index& at) { return pool.load(at); });
    return sum / cast(type, pool.tap_count(index, call.flag("count_include_pad")));
  });
}

Results lower_lp_pool(Builder& b, const Call& call) {
  float_input(b, call);
  const double p = call.real("p", 2.0);
  const Pool pool(b, call);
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
