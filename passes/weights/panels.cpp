#include "passes/weights/panels.h"

#include "transpiler/interpreter/constants.h"
#include "transpiler/ir/encoding.h"
#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

/// A constant [batches, panels, length, kPanelWidth] of `entry(batch, step, column)`, and zeros past the last column.
Value tabulate(Graph& graph, const Gemm& gemm, std::int64_t batches, const Dim& length, DType storage,
               const std::function<Expr(const Index&)>& entry) {
  const std::vector<std::int64_t> extents = {batches, ceil_div(gemm.columns, kPanelWidth).constant(), length.constant(),
                                             kPanelWidth};
  const Index at = axes_of(shape_of(extents));
  const Dim column = at[1] * kPanelWidth + at[3];
  const Expr inside = entry({at[0], at[2], column});
  const Expr body = branch(less(column, gemm.columns), inside, integer_constant(inside.type(), 0));
  return graph.new_constant(deferred_constant(graph, body, extents, storage));
}

}  // namespace

std::int64_t panel_batches(const Gemm& gemm, const Expr& element) {
  return free_axes(element).contains(kBatchAxis) ? gemm.batches.constant() : 1;
}

Value pack_panels(Graph& graph, const Gemm& gemm, const Expr& element, DType storage, std::int64_t block) {
  return tabulate(graph, gemm, panel_batches(gemm, element), ceil_div(gemm.depth, block), storage,
                  [&](const Index& at) { return at_indices(element, {at[0], at[1] * block, at[2]}); });
}

Value pack_words(Graph& graph, const Gemm& gemm, const Expr& element) {
  return tabulate(graph, gemm, panel_batches(gemm, element), words_for(gemm.depth), DType::Int32, [&](const Index& at) {
    Expr word = 0;
    for (int step = 0; step < kCodesPerWord; ++step) {
      const Dim k = at[1] * kCodesPerWord + step;
      const Expr code = branch(less(k, gemm.depth), cast(DType::Int32, at_indices(element, {at[0], k, at[2]})), 0);
      word = step == 0 ? code : word | (code << (4 * step));
    }
    return word;
  });
}

}  // namespace webkiln
