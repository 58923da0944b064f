#include <algorithm>

#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "templates/cpu/scratch.h"

namespace webkiln {
namespace {

/// The sum of this many products of 255 and 256 still fits an Int32, and a row's sum a float.
constexpr std::int64_t kDeepest = 1 << 15;

/// The 8-bit constant in panels that `codes` is just a read of.
std::optional<Value> panels_of(const Graph& graph, const Gemm& gemm, const Expr& codes) {
  if (codes.op() != Op::Cast || codes.operand(0).op() != Op::Load) return std::nullopt;
  const Expr& load = codes.operand(0);
  const ValueInfo& source = graph[load->source];
  const Shape& shape = source.shape;
  if (!source.constant || (source.dtype != DType::Int8 && source.dtype != DType::UInt8) || shape.size() != 4 ||
      Shape(shape.begin() + 1, shape.end()) != Shape{ceil_div(gemm.columns, kPanelWidth), gemm.depth, kPanelWidth}) {
    return std::nullopt;
  }
  const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});
  const Index place = {shape[0] == 1 ? 0 : at[0], floor_div(at[2], kPanelWidth), at[1], mod(at[2], kPanelWidth)};
  return same(load, graph.load(load->source, place)) ? std::optional(load->source) : std::nullopt;
}

void build_describe(code::FunctionBuilder& f, const Gemm& gemm, const Expr& zero, const Expr& scale) {
  const Dim batch = f.index_argument("batch", gemm.batches);
  const Dim first = f.index_argument("panel", ceil_div(gemm.columns, kPanelWidth)) * kPanelWidth;
  const code::Formula zeros = f.argument("zeros", code::writable(DType::Float32));
  const code::Formula scales = f.argument("scales", code::writable(DType::Float32));
  for (int i = 0; i < kPanelWidth; i += cpu::kLanes) {
    const Dim column = first + i + f.lane();
    for (const auto& [array, part] : {std::pair(zeros, zero), std::pair(scales, scale)}) {
      const Expr value = branch(less(column, gemm.columns), at_indices(part, {batch, 0, column}), 0.0);
      f.store(array, code::literal(i), f.vector(value));
    }
  }
}

/// A block's rows, as bytes, should stay in the second-level cache, yet each block regroups all the weights.
std::int64_t block_rows(const Gemm& gemm) {
  constexpr std::int64_t kBlockBytes = 1 << 18;
  return std::clamp<std::int64_t>(kBlockBytes / gemm.depth.constant() / cpu::kIntegerTileRows, 8, 64) *
         cpu::kIntegerTileRows;
}

}  // namespace

std::optional<Launch> cpp_integer_gemm(const code::Features& features, const Graph& graph, const Node& node) {
  const Gemm& gemm = *node.as<Gemm>();
  if (!gemm.input_is_quantized || !gemm.depth.is_constant() || gemm.depth.constant() > kDeepest) return std::nullopt;
  const FactoredWeights weights = factor(gemm.weights);
  const std::optional<Value> panels = panels_of(graph, gemm, weights.codes);
  if (!panels) return std::nullopt;

  CppKernel kernel(features, graph, node.outputs[0]);
  const std::int64_t rows = block_rows(gemm);
  code::Fields fields = product_fields(kernel, node, "IntegerGemmOperands", panels, rows);
  fields.emplace_back("has_unsigned_weights", code::truth(is_unsigned(graph[*panels].dtype)));
  fields.emplace_back("describe", kernel.callback("describe", [&](code::FunctionBuilder& f) {
    build_describe(f, gemm, kernel.legal(weights.zero), kernel.legal(weights.scale));
  }));
  kernel.call("run_integer_gemm", {code::record("IntegerGemm", fields)});

  // The processor decides the rest, so this takes the most: 16-bit numbers, and the widest registers.
  const cpu::scratch_layout::IntegerGemm<Dim> scratch(min(gemm.rows, rows), gemm.depth, 2, cpu::kMostStripColumns);
  return kernel.finish(KernelKind::IntegerGemm, product_units(gemm, rows), scratch.size, cost_of(graph, node));
}

}  // namespace webkiln
