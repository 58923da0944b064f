#include <algorithm>

#include <cmath>
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "codegen/cpp/rescaling.h"
#include "templates/cpu/scratch.h"
#include "transpiler/ir/encoding.h"

namespace webkiln {
namespace {

/// The sum of this many products of 255 and 256 still fits an Int32, and a row's sum a float.
constexpr std::int64_t kDeepest = 1 << 15;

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

/// A block's rows, as bytes, should stay in the second-level cache, yet each block regroups all the weights. Where
/// those are few, its output can keep to the first.
std::int64_t block_rows(const Gemm& gemm) {
  constexpr std::int64_t kBlockBytes = 1 << 18;
  constexpr std::int64_t kFewWeights = 1 << 13;
  const std::int64_t most_tiles = estimate(gemm.depth * gemm.columns) <= kFewWeights ? 32 : 64;
  return std::clamp<std::int64_t>(kBlockBytes / gemm.depth.constant() / cpu::kIntegerTileRows, 8, most_tiles) *
         cpu::kIntegerTileRows;
}

/// Whether the sums are whole numbers, which the library can round as it finishes them.
bool has_whole_sums(const Graph& graph, const Gemm& gemm) {
  const Encoding& encoding = gemm.encoding.value();
  const double zero = encoding.zero_point.number - (is_unsigned(graph[encoding.codes].dtype) ? 128 : 0);
  return gemm.input_is_quantized && !encoding.scale.table && encoding.scale.number == 1 && !encoding.zero_point.table &&
         zero == std::floor(zero) && std::abs(zero) <= 128;
}

}  // namespace

std::optional<Launch> cpp_integer_gemm(const code::Features& features, const Graph& graph, const Node& original,
                                       const Outlets& outlets) {
  Node node = original;
  Gemm& gemm = *node.as<Gemm>();
  if (!(gemm.input_is_quantized || gemm.may_round_input) || !gemm.encoding) return std::nullopt;
  const Encoding& encoding = *gemm.encoding;
  if (encoding.bits != 8 || encoding.block != gemm.depth || encoding.block > kDeepest) return std::nullopt;
  const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});

  const std::optional<Rescaling> rescaling =
      has_whole_sums(graph, gemm) ? as_rescaling(graph, gemm.epilogue) : std::nullopt;
  if (rescaling) gemm.epilogue = rescaling->rest;
  CppKernel kernel(features, graph, node.outputs[0], outlets);
  const std::int64_t rows = block_rows(gemm);
  code::Fields fields = product_fields(kernel, node, "IntegerGemmOperands", encoding.codes, rows);
  fields.emplace_back("has_unsigned_weights", code::truth(is_unsigned(graph[encoding.codes].dtype)));
  fields.emplace_back("rounds_input", code::truth(!gemm.input_is_quantized));
  fields.emplace_back("rounds_output", code::truth(rescaling.has_value()));
  // Padding is zeros.
  const Limits limits = clamp_of(graph, node.inputs[0]);
  const double least = std::min(limits.low, 0.0);
  const bool is_known = rescaling && std::max(limits.high, 0.0) - least <= 255 && least == std::floor(least) &&
                        encoding.zero_point.number == (is_unsigned(graph[encoding.codes].dtype) ? 128 : 0);
  fields.emplace_back("has_known_input", code::truth(is_known));
  fields.emplace_back("least_input", kernel.parameter(is_known ? std::llround(least) : 0));
  fields.emplace_back("describe", kernel.callback("describe", [&](code::FunctionBuilder& f) {
    build_describe(f, gemm, kernel.legal(zero_point_at(graph, encoding, at)),
                   kernel.legal(rescaling ? rescaling->scale : scale_at(graph, encoding, at)));
  }));
  kernel.call("run_integer_gemm", {code::record("IntegerGemm", fields)});

  // The processor decides the rest, so this takes the most: 16-bit numbers, and the widest registers.
  const cpu::scratch_layout::IntegerGemm<Dim> scratch(min(gemm.rows, rows), gemm.depth, 2, cpu::kMostStripColumns);
  return kernel.finish(KernelKind::IntegerGemm, product_units(gemm, rows, cpu::kIntegerTileRows), scratch.size,
                       cost_of(graph, original));
}

}  // namespace webkiln
