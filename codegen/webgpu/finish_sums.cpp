#include "codegen/webgpu/finish_sums.h"

#include <bit>
#include <limits>

#include <algorithm>
#include "codegen/copied_parts.h"
#include "codegen/gpu/shader_form.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

constexpr std::int64_t kAnyPart = 1024;
constexpr std::int64_t kAnyStart = INT32_MAX;

/// An epilogue of the form min(max(accumulator + residual, low), high).
struct Clipped {
  std::optional<Value> residual;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

std::optional<Clipped> as_clipped(const Graph& graph, const Sums& sums) {
  const bool has_room = sums.input_bindings + sums.outlets.size() + (sums.bias ? 1 : 2) <= kMostKernelInputs;
  if (!sums.is_aligned() || !has_room || graph[sums.input].constant) return std::nullopt;
  Clipped clipped;
  Expr rest = sums.epilogue;
  const auto take_bound = [&](Op op, double& bound) {
    if (rest.op() != op || !constant_value(rest.operand(1))) return;
    bound = constant_value(rest.operand(1)).value();
    rest = Expr(rest.operand(0));
  };
  take_bound(Op::Min, clipped.high);
  take_bound(Op::Max, clipped.low);
  if (rest.op() == Op::Accumulator) return clipped;
  if (rest.op() != Op::Add) return std::nullopt;

  const std::size_t own = rest.operand(0).op() == Op::Accumulator ? 0 : 1;
  const Expr& other = rest.operand(1 - own);
  const Index at = axes_of({sums.batches, sums.rows, sums.columns});
  if (rest.operand(own).op() != Op::Accumulator || other.op() != Op::Load || graph[other->source].constant ||
      !same(graph.offset_of(other), sums.row_offset(at[0], at[1]) - sums.row_offset(0, 0) + at[2])) {
    return std::nullopt;
  }
  clipped.residual = other->source;
  return clipped;
}

Dim bias_offset(const Graph& graph, const Sums& sums, const Dim& batch) {
  if (!sums.bias) return 0;
  const Shape& shape = graph[*sums.bias].shape;
  return element_count(shape) == shape.back() ? Dim(0) : batch * shape.back();
}

/// Every way in which two such epilogues differ is a parameter.
Expr shared_outcome(Graph& graph, Shader& shader, FunctionBuilder& f, const Sums& sums, const Clipped& clipped,
                    const Index& at, Expr sum) {
  const auto add = [&](const std::optional<Value>& source, DType usual, const Dim& offset) {
    // One that is absent needs some buffer in its place.
    const Value operand = graph.new_value(source ? graph[*source].dtype : usual, {});
    shader.bind_as(operand, source.value_or(sums.input));
    const Dim is_present = f.index(f.parameter(source ? 1 : 0), 2);
    const Expr term = load(operand, DType::Float32, {is_present * (offset + at[2] * 4) + f.lane()});
    sum = select(less(0, is_present), sum + term, sum);
  };
  const auto clip = [&](double limit, double absent) {
    const auto bits_of = [](double value) { return std::bit_cast<std::int32_t>(static_cast<float>(value)); };
    const Formula bits = f.parameter(bits_of(limit));
    const Expr bound = f.local(call("from_bits", code::kFloat, {conversion(Op::BitCast, DType::UInt32, bits)}));
    // Where no layer of this shader has the bound, the compiler can tell so from its bits, and drops the comparison.
    const Expr is_present = f.local(not_equal(bits, code::literal(bits_of(absent))));
    sum = select(is_present & (absent < 0 ? less(sum, bound) : less(bound, sum)), bound, sum);
  };
  add(sums.bias, DType::Float32, bias_offset(graph, sums, at[0]));
  add(clipped.residual, graph[sums.output].dtype, sums.row_offset(at[0], at[1]) - sums.row_offset(0, 0));
  clip(clipped.low, Clipped().low);
  clip(clipped.high, Clipped().high);
  return sum;
}

}  // namespace

Expr outcome_of(const FunctionBuilder& f, const Sums& sums, const Index& at, const Expr& sum) {
  const Graph& graph = f.graph();
  const Index axes = axes_of({sums.batches, sums.rows, sums.columns});
  Expr epilogue = sums.epilogue;
  if (sums.bias) {
    const Expr bias = graph.load_flat(*sums.bias, bias_offset(graph, sums, axes[0]) + axes[2]);
    epilogue = replace(epilogue, accumulator(), accumulator() + bias);
  }
  const Dim column = at[2] * 4 + f.lane();
  const Dim within_row = exact_div(sums.columns, 4) ? column : min(column, sums.columns - 1);
  return replace(at_indices(shader_form(graph, epilogue), {at[0], at[1], within_row}), accumulator(), sum);
}

Sums Sums::of(const Graph& graph, const Node& node, Outlets outlets) {
  const Shape extents = template_extents(node);
  const auto* gemm = node.as<Gemm>();
  const std::size_t bias = gemm != nullptr ? 1 : 2;
  return {.batches = extents[0],
          .rows = extents[1],
          .columns = extents[2],
          .place = gemm != nullptr ? gemm->output : Matrices{0, extents[2]},
          .bias = bias < node.inputs.size() ? std::optional(node.inputs[bias]) : std::nullopt,
          .epilogue = gemm != nullptr ? gemm->epilogue : node.as<Depthwise>()->epilogue,
          .output = node.outputs[0],
          .part_size = element_count(extents),
          .input = node.inputs[0],
          .input_bindings = webkiln::input_bindings(graph, node),
          .outlets = std::move(outlets)};
}

bool Sums::is_aligned() const {
  const auto has_whole_quads = [](const Outlet& outlet) {
    return exact_div(outlet.first_column, 4) && exact_div(outlet.end_column, 4) &&
           exact_div(with_axis(outlet.offset, kColumnAxis, 0)->dim, 4);
  };
  return exact_div(columns, 4) && exact_div(place.row_stride, 4) && exact_div(place.offset, 4) &&
         std::ranges::all_of(outlets, has_whole_quads);
}

Dim Sums::row_offset(const Dim& batch, const Dim& row) const { return matrix_row(place, batch, row); }

void declare_put(Shader& shader, const Sums& sums) {
  for (const Outlet& outlet : sums.outlets) shader.writer().add_output(outlet.value);
  shader.function("put", [&](FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", sums.batches);
    const Formula part = f.argument("part", code::kInt);
    const Dim row = f.index_argument("row", sums.rows);
    const Dim quad = f.index_argument("quad", sums.quads());
    const Formula values = f.argument("values", kQuad);
    // As a parameter, the start of an output inside a larger value makes no shader of its own.
    const int unit = sums.is_aligned() ? 4 : 1;
    const Dim first = sums.row_offset(0, 0);
    const Dim start = f.index(f.parameter(floor_div(first, unit)), kAnyStart) * unit +
                      f.index(part, kAnyPart) * sums.part_size + sums.row_offset(batch, row) - first;
    shader.store_quad(f, values, start, quad, sums.columns);
    for (const Outlet& outlet : sums.outlets) {
      const Expr is_inside = less_equal(outlet.first_column, quad * 4) & less(quad * 4, outlet.end_column);
      f.when(f.scalar(is_inside), [&] {
        shader.store(f, {outlet.value}, at_indices(outlet.offset, {batch, row, quad * 4}), f.local(values));
      });
    }
  });
}

void declare_finish(Graph& graph, Shader& shader, const Sums& sums) {
  shader.function("outcome", [&](FunctionBuilder& f) {
    const Index at = {f.index_argument("batch", sums.batches), f.index_argument("row", sums.rows),
                      f.index_argument("quad", sums.quads())};
    const Expr sum = f.local(f.argument("sum", kQuad));
    const std::optional<Clipped> clipped = as_clipped(graph, sums);
    f.return_value(
        f.vector(clipped ? shared_outcome(graph, shader, f, sums, *clipped, at, sum) : outcome_of(f, sums, at, sum)));
  });
  declare_put(shader, sums);
}

}  // namespace webkiln
