#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "templates/cpu/scratch.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/ir/work.h"

namespace webkiln {
namespace {

std::int64_t count_nonzero(const Tensor& piece) {
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < piece.size(); ++i) count += static_cast<int>(piece.float_at(i) != 0);
  return count;
}

/// How many weights are not zero, if skipping the others is clearly faster.
std::optional<std::int64_t> few_weights_left(const Graph& graph, const Gemm& gemm) {
  const Tensor& weights = graph[gemm.weights->source].constant.value();
  const double all = estimate(gemm.depth * gemm.columns);
  // As shares of the dense product's time: transposing the input and the output, and a weight that is left.
  const double fixed = 5 / estimate(gemm.columns) + 12 / estimate(gemm.depth);
  const auto pays = [&](double density) { return fixed + 1.4 * density < 0.85; };
  // A sample spares reading all the weights of a model that is not pruned.
  const Tensor sample = piece_of(weights, 0, std::min<std::int64_t>(weights.size(), 4096));
  if (!pays(0.7 * static_cast<double>(count_nonzero(sample)) / static_cast<double>(sample.size()))) return std::nullopt;
  std::int64_t count = 0;
  for_each_piece(weights, [&](const Tensor& piece, std::int64_t /*first*/) { count += count_nonzero(piece); });
  return pays(static_cast<double>(count) / all) ? std::optional(count) : std::nullopt;
}

/// It reads only constants, and so runs once, at load.
Launch listing(const code::Features& features, const Graph& graph, const Gemm& gemm, Value list) {
  CppKernel kernel(features, graph, list);
  const std::vector arguments{kernel.operand(gemm.packed.value()), kernel.parameter(gemm.columns),
                              kernel.parameter(gemm.depth), kernel.output()};
  kernel.entry().add({code::Invoke{code::call("list_weights", code::kNothing, arguments)}});
  return kernel.finish(KernelKind::PrunedGemm, 1, 0, gemm.depth * gemm.columns);
}

}  // namespace

std::vector<Launch> cpp_pruned_gemm(const code::Features& features, Graph& graph, const Node& original,
                                    const Outlets& outlets) {
  Node node = original;
  Gemm& gemm = *node.as<Gemm>();
  const bool is_candidate = !features.has_wide_registers && !gemm.patches && gemm.batches == 1 &&
                            has_fixed_weights(graph, gemm) && gemm.weights.op() == Op::Load &&
                            !gemm.input_is_quantized && estimate(gemm.rows) >= 0.75 * cpu::kPrunedTileRows &&
                            gemm.depth.constant() >= cpu::kLanes && gemm.columns.constant() >= cpu::kPanelWidth &&
                            element_count(graph[gemm.weights->source].shape) ==
                                gemm.depth * ceil_div(gemm.columns, kPanelWidth) * kPanelWidth;
  const std::optional<std::int64_t> count = is_candidate ? few_weights_left(graph, gemm) : std::nullopt;
  if (!count) return {};

  std::vector<Launch> launches;
  if (!gemm.packed) launches.push_back(decode_at_load(features, graph, node));
  const Value list = graph.new_value(DType::Int32, {cpu::scratch_layout::PrunedList<Dim>(gemm.columns, *count).size});
  launches.push_back(listing(features, graph, gemm, list));

  CppKernel kernel(features, graph, node.outputs[0], outlets);
  const Shape extents = {1, gemm.rows, gemm.columns};
  const auto [clamp, epilogue] = kernel.epilogue(gemm.epilogue, extents, offset_in(gemm.output, extents));
  const Dim tiles = ceil_div(gemm.rows, cpu::kPrunedTileRows);
  const code::Fields fields = {
      {"input", offset_by(kernel.operand(node.inputs[0]), kernel.parameter(gemm.input.offset))},
      {"weights", kernel.operand(list)},
      {"bias", node.inputs.size() > 1 ? kernel.operand(node.inputs[1]) : code::null(code::read_only(DType::Float32))},
      {"output", offset_by(kernel.output(), kernel.parameter(gemm.output.offset))},
      {"rows", kernel.parameter(gemm.rows)},
      {"columns", kernel.parameter(gemm.columns)},
      {"depth", kernel.parameter(gemm.depth)},
      {"input_stride", kernel.parameter(gemm.input.row_stride)},
      {"output_stride", kernel.parameter(gemm.output.row_stride)},
      {"tiles", kernel.parameter(tiles)},
      {"clamp", clamp},
      {"epilogue", epilogue}};
  kernel.call("run_pruned_gemm", {code::record("PrunedGemm", fields)});
  launches.push_back(kernel.finish(KernelKind::PrunedGemm, tiles, cpu::scratch_layout::PrunedGemm<Dim>(gemm.depth).size,
                                   cost_of(graph, original)));
  return launches;
}

}  // namespace webkiln
