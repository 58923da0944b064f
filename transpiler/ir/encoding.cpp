#include "transpiler/ir/encoding.h"

#include "transpiler/ir/expr_walk.h"

namespace webkiln {
namespace {

Expr term_at(const Graph& graph, const Encoding::Term& term, std::int64_t block, const Index& at) {
  if (!term.table) return float_constant(DType::Float32, term.number);
  return cast(DType::Float32, load_panels(graph, *term.table, at, block));
}

}  // namespace

Expr load_panels(const Graph& graph, Value panels, const Index& at, std::int64_t block) {
  return graph.load(panels,
                    Index{at[0], floor_div(at[2], kPanelWidth), floor_div(at[1], block), mod(at[2], kPanelWidth)});
}

Expr code_at(const Graph& graph, const Encoding& encoding, const Index& at) {
  if (encoding.bits == 8) return load_panels(graph, encoding.codes, at);
  return (load_panels(graph, encoding.codes, at, kCodesPerWord) >> (mod(at[1], kCodesPerWord) * 4)) & 15;
}

Expr zero_point_at(const Graph& graph, const Encoding& encoding, const Index& at) {
  return term_at(graph, encoding.zero_point, encoding.block, at);
}

Expr scale_at(const Graph& graph, const Encoding& encoding, const Index& at) {
  return term_at(graph, encoding.scale, encoding.block, at);
}

Expr decode(const Graph& graph, const Encoding& encoding, const Index& at) {
  Expr weight = cast(DType::Float32, code_at(graph, encoding, at));
  if (const Expr zero = zero_point_at(graph, encoding, at); constant_value(zero) != 0) weight = weight - zero;
  if (const Expr scale = scale_at(graph, encoding, at); constant_value(scale) != 1) weight = weight * scale;
  return weight;
}

void set_encoding(const Graph& graph, Gemm& gemm, const Encoding& encoding) {
  gemm.packed.reset();
  gemm.encoding = encoding;
  gemm.weights = decode(graph, encoding, axes_of({gemm.batches, gemm.depth, gemm.columns}));
}

}  // namespace webkiln
