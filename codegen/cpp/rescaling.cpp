#include "codegen/cpp/rescaling.h"

#include <algorithm>

#include "transpiler/ir/expr_walk.h"

namespace webkiln {

std::optional<Rescaling> as_rescaling(const Graph& graph, const Expr& epilogue) {
  const std::optional<Expr> product = only_user_of_accumulator(epilogue);
  if (!product || product->op() != Op::Mul) return std::nullopt;
  const Expr& scale = product->operand(1);
  const Expr scaled = replace(epilogue, *product, accumulator());
  const std::optional<Expr> rounding = only_user_of_accumulator(scaled);
  const auto is_data = [&](Value source) { return !graph[source].constant; };
  if (contains(scale, Op::Accumulator) || free_axes(scale).contains(kRowAxis) ||
      std::ranges::any_of(sources_of(scale), is_data) || !rounding || rounding->op() != Op::Round) {
    return std::nullopt;
  }
  return Rescaling{scale, replace(scaled, *rounding, accumulator())};
}

}  // namespace webkiln
