#include "compiler/tasks/embed/pooling.h"

#include "transpiler/builder/reductions.h"
#include "transpiler/support/error.h"

namespace webkiln {

const std::vector<PoolingMode>& pooling_modes() {
  static const std::vector<PoolingMode> modes{{"cls", "pooling_mode_cls_token"},
                                              {"max", "pooling_mode_max_tokens"},
                                              {"mean", "pooling_mode_mean_tokens"},
                                              {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"},
                                              {"weightedmean", "pooling_mode_weightedmean_tokens"},
                                              {"lasttoken", "pooling_mode_lasttoken"}};
  return modes;
}

Value pool_tokens(Builder& b, const std::string& mode, Value states, const std::optional<Value>& mask) {
  const Shape shape = b.shape(states);
  const auto counts = [&](const Dim& text, const Dim& token) -> Expr {
    return cast(DType::Bool, mask ? b.load(*mask, Index{text, token}) : Expr(1));
  };
  const auto weight = [&](const Dim& text, const Dim& token) {
    return select(counts(text, token), cast(DType::Float32, mode == "weightedmean" ? token + 1 : Dim(1)), 0.0);
  };
  const Value totals = b.map({shape[0]}, [&](const Index& at) {
    return max(b.reduce(Op::Add, {shape[1]}, [&](const Index& token) { return weight(at[0], token[0]); }), 1.0);
  });
  return b.map({shape[0], shape[2]}, [&](const Index& at) {
    const auto state = [&](const Expr& token) { return b.load(states, std::vector<Expr>{at[0], token, at[1]}); };
    const Expr total = b.load(totals, Index{at[0]});
    if (mode == "cls") return state(0);
    if (mode == "lasttoken") return state(clamp(cast(DType::Int32, total) - 1, 0, shape[1] - 1));
    // Padding is skipped and not multiplied by zero, since its states need not be finite.
    const Op combine = mode == "max" ? Op::Max : Op::Add;
    Expr folded = b.reduce(combine, {shape[1]}, [&](const Index& token) {
      return select(counts(at[0], token[0]), state(token[0]) * weight(at[0], token[0]),
                    identity_of(combine, DType::Float32));
    });
    if (mode == "max") return folded;
    if (mode == "mean" || mode == "weightedmean") return folded / total;
    if (mode == "mean_sqrt_len_tokens") return folded / sqrt(total);
    fail(Fault::Model, "there is no pooling_mode \"{}\"", mode);
  });
}

Value unit_rows(Builder& b, Value rows) {
  constexpr double kLeastLength = 1e-12;
  const Value squares = reduce_axes(b, Op::Add, rows, {1}, false, [](const Expr& x) { return x * x; });
  return b.map(b.shape(rows), [&](const Index& at) {
    return b.load(rows, at) / max(sqrt(b.load(squares, Index{at[0]})), kLeastLength);
  });
}

}  // namespace webkiln
