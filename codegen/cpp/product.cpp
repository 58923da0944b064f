#include "codegen/cpp/product.h"

#include <algorithm>
#include <cmath>

#include "codegen/cpp/cpp_launches.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/ir/expr_walk.h"
#include "transpiler/ir/op_traits.h"
#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {
namespace {

/// Where a batch's part of a constant [batches or 1, ...] starts.
Dim batch_offset(const Graph& graph, std::optional<Value> value, const Dim& batches) {
  if (!value || graph[*value].shape[0] == 1) return 0;
  return Dim::axis(kBatchAxis, batches) * row_major_strides(graph[*value].shape)[0];
}

/// Threads that share out rows keep the same part of an image from layer to layer, and prepare each row once, but all
/// read all the weights. A thread that takes only some of a block's columns gathers its patches again.
std::int64_t unit_columns(const Gemm& gemm) {
  constexpr double kFewestRows = 40;
  constexpr double kMostWeights = 1 << 18;
  const double rows = estimate(gemm.rows);
  const bool has_few_weights =
      estimate(gemm.depth * gemm.columns) <= kMostWeights && estimate(gemm.columns) <= 6 * rows;
  if (static_shape({gemm.columns}) && gemm.columns != 0 && rows >= kFewestRows && has_few_weights &&
      (gemm.packed || gemm.input_is_quantized))
    return 0;
  return gemm.patches ? 128 : 32;
}

}  // namespace

bool can_skip_zeros(const code::Features& features, const Graph& graph, const Gemm& gemm) {
  // Zero times infinity must still give NaN.
  const auto is_finite = [&](Value source) {
    const std::optional<Tensor>& data = graph[source].constant;
    if (!data || !is_float(data->dtype())) return data.has_value();
    return all_elements(*data, [](double x) { return std::isfinite(x); });
  };
  const auto may_be_infinite = [](const Expr& x) {
    return traits_of(x.op()).may_not_be_finite || !std::isfinite(constant_value(x).value_or(0));
  };
  return !features.has_wide_registers && !any_of(gemm.weights, may_be_infinite) &&
         std::ranges::all_of(sources_of(gemm.weights), is_finite);
}

Limits clamp_of(const Graph& graph, Value value) {
  Limits limits;
  for_each_node(graph.body, [&](const Node& node) {
    if (node.outputs.size() != 1 || node.outputs[0] != value || exprs_of(node).empty()) return;
    Expr last = *exprs_of(node).back();
    if (last.op() == Op::Min) {
      limits.high = constant_value(last.operand(1)).value_or(limits.high);
      last = Expr(last.operand(0));
    }
    if (last.op() == Op::Max) limits.low = constant_value(last.operand(1)).value_or(limits.low);
  });
  return limits;
}

bool has_fixed_weights(const Graph& graph, const Gemm& gemm) {
  return static_shape({gemm.batches, gemm.depth, gemm.columns}) && !has_symbol(gemm.weights) &&
         std::ranges::all_of(sources_of(gemm.weights),
                             [&](Value source) { return graph[source].constant.has_value(); });
}

Launch decode_at_load(const code::Features& features, Graph& graph, Node& node) {
  Gemm& gemm = *node.as<Gemm>();
  const Dim batches = free_axes(gemm.weights).contains(kBatchAxis) ? gemm.batches : 1;
  const Shape shape = {batches, ceil_div(gemm.columns, kPanelWidth), gemm.depth, kPanelWidth};
  const Index at = axes_of(shape);
  const Dim column = at[1] * kPanelWidth + at[3];
  const Expr weight = branch(less(column, gemm.columns), at_indices(gemm.weights, {at[0], at[2], column}), 0.0);
  gemm.packed = graph.new_value(DType::Float32, shape);
  return cpp_map(features, graph, {Map{weight}, {}, {*gemm.packed}, node.origins}, {*gemm.packed});
}

code::Fields product_fields(CppKernel& kernel, const Node& node, std::string_view operands_type,
                            std::optional<Value> panels, std::int64_t block_rows,
                            const std::vector<std::pair<std::string_view, std::optional<Value>>>& more_panels) {
  const Gemm& gemm = *node.as<Gemm>();
  const std::optional<Value> bias = node.inputs.size() > 1 ? std::optional(node.inputs[1]) : std::nullopt;
  const auto constant = [&](std::string_view field, std::optional<Value> value) -> CppKernel::Located {
    return {field, value, batch_offset(kernel.graph(), value, gemm.batches)};
  };
  std::vector<CppKernel::Located> operands = {{"input", node.inputs[0], gemm.input.offset},
                                              constant("weights", panels),
                                              constant("bias", bias),
                                              {"output", node.outputs[0], gemm.output.offset}};
  for (const auto& [field, value] : more_panels) operands.push_back(constant(field, value));
  const code::Formula locate = kernel.locator(operands_type, gemm.batches, operands);
  const Shape extents = {gemm.batches, gemm.rows, gemm.columns};
  const auto [clamp, epilogue] = kernel.epilogue(gemm.epilogue, extents, offset_in(gemm.output, extents));
  const code::Formula patches =
      gemm.patches ? address_of(kernel.patches("patches", *gemm.patches)) : code::null(code::record_pointer("Patches"));
  return {{"rows", kernel.parameter(gemm.rows)},
          {"columns", kernel.parameter(gemm.columns)},
          {"depth", kernel.parameter(gemm.depth)},
          {"input_stride", kernel.parameter(gemm.input.row_stride)},
          {"output_stride", kernel.parameter(gemm.output.row_stride)},
          {"row_blocks", kernel.parameter(ceil_div(gemm.rows, block_rows))},
          {"unit_columns", kernel.parameter(unit_columns(gemm))},
          {"patches", patches},
          {"clamp", clamp},
          {"locate", locate},
          {"epilogue", epilogue}};
}

Dim row_units(const Dim& rows, std::int64_t tile_rows) { return max(floor_div(rows, tile_rows), min(rows, 1)); }

Dim product_units(const Gemm& gemm, std::int64_t block_rows, std::int64_t tile_rows) {
  if (unit_columns(gemm) == 0) return gemm.batches * row_units(gemm.rows, tile_rows);
  return gemm.batches * ceil_div(gemm.rows, block_rows) * ceil_div(gemm.columns, unit_columns(gemm));
}

}  // namespace webkiln
