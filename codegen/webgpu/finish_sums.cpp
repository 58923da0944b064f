#include "codegen/webgpu/finish_sums.h"

#include <bit>
#include <limits>

#include "codegen/gpu/shader_form.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::int64_t kAnyPart = 1024;

/// An epilogue of the form min(max(accumulator + residual, low), high).
struct Clipped {
  std::optional<Value> residual;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

std::optional<Clipped> as_clipped(const Graph& graph, const Sums& sums) {
  const bool has_room = sums.input_bindings + (sums.bias ? 1 : 2) <= kMostKernelInputs;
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
      !same(graph.offset_of(other), sums.row_offset(at[0], at[1]) + at[2])) {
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
Expr shared_outcome(Graph& graph, Shader& shader, const Sums& sums, const Clipped& clipped, const Index& at, Expr sum) {
  Printer& printer = shader.printer();
  const auto add = [&](const std::optional<Value>& source, DType usual, const Dim& offset) {
    // One that is absent needs some buffer in its place.
    const Value operand = graph.new_value(source ? graph[*source].dtype : usual, {});
    shader.bind_as(operand, source.value_or(sums.input));
    const Dim is_present = printer.variable(shader.number(source ? 1 : 0), 2);
    const Expr term = load(operand, DType::Float32, {is_present * (offset + at[2] * 4) + printer.lane()});
    sum = select(less(0, is_present), sum + term, sum);
  };
  const auto clip = [&](double limit, double absent) {
    const auto bits_of = [](double value) { return std::bit_cast<std::int32_t>(static_cast<float>(value)); };
    const std::string bits = text("i32({})", shader.number(bits_of(limit)));
    const Expr bound = printer.local(text("from_bits(bitcast<u32>({}))", bits), {});
    // Where no layer of this shader has the bound, the compiler can tell so from its bits, and drops the comparison.
    const Expr is_present = printer.local(text("({} != {})", bits, bits_of(absent)), {DType::Bool});
    sum = select(is_present & (absent < 0 ? less(sum, bound) : less(bound, sum)), bound, sum);
  };
  add(sums.bias, DType::Float32, bias_offset(graph, sums, at[0]));
  add(clipped.residual, graph[sums.output].dtype, sums.row_offset(at[0], at[1]));
  clip(clipped.low, Clipped().low);
  clip(clipped.high, Clipped().high);
  return sum;
}

}  // namespace

Expr outcome_of(Shader& shader, const Sums& sums, const Index& at, const Expr& sum) {
  const Graph& graph = shader.graph();
  const Index axes = axes_of({sums.batches, sums.rows, sums.columns});
  Expr epilogue = sums.epilogue;
  if (sums.bias) {
    const Expr bias = graph.load_flat(*sums.bias, bias_offset(graph, sums, axes[0]) + axes[2]);
    epilogue = replace(epilogue, accumulator(), accumulator() + bias);
  }
  const Dim column = at[2] * 4 + shader.printer().lane();
  const Dim within_row = exact_div(sums.columns, 4) ? column : min(column, sums.columns - 1);
  return replace(at_indices(shader_form(graph, epilogue), {at[0], at[1], within_row}), accumulator(), sum);
}

Sums Sums::of(const Graph& graph, const Node& node) {
  const auto sums = [&](const Shape& extents, const Matrices& place, std::size_t bias, const Expr& epilogue) {
    return Sums{.batches = extents[0],
                .rows = extents[1],
                .columns = extents[2],
                .place = place,
                .bias = bias < node.inputs.size() ? std::optional(node.inputs[bias]) : std::nullopt,
                .epilogue = epilogue,
                .output = node.outputs[0],
                .part_size = element_count(graph[node.outputs[0]].shape),
                .input = node.inputs[0],
                .input_bindings = webkiln::input_bindings(graph, node)};
  };
  if (const auto* gemm = node.as<Gemm>())
    return sums({gemm->batches, gemm->rows, gemm->columns}, gemm->output, 1, gemm->epilogue);
  const auto& [patches, images, epilogue] = *node.as<Depthwise>();
  const Dim pixels = images * patches.output_size[0] * patches.output_size[1];
  return sums({1, pixels, patches.channels}, {0, patches.channels}, 2, epilogue);
}

bool Sums::is_aligned() const {
  return exact_div(columns, 4) && exact_div(place.row_stride, 4) && exact_div(place.offset, 4);
}

Dim Sums::row_offset(const Dim& batch, const Dim& row) const { return matrix_row(place, batch, row); }

void declare_finish(Graph& graph, Shader& shader, const Sums& sums) {
  Printer& printer = shader.printer();
  const auto position = [&] {
    return Index{printer.variable("batch", sums.batches), printer.variable("row", sums.rows),
                 printer.variable("quad", sums.quads())};
  };
  shader.function("outcome(batch: i32, row: i32, quad: i32, sum: vec4f) -> vec4f", [&] {
    const Index at = position();
    const Expr sum = printer.local("sum", {DType::Float32, true});
    const std::optional<Clipped> clipped = as_clipped(graph, sums);
    const Expr outcome =
        clipped ? shared_outcome(graph, shader, sums, *clipped, at, sum) : outcome_of(shader, sums, at, sum);
    printer.line(text("return {};", printer.vector(outcome)));
  });
  shader.function("put(batch: i32, part: i32, row: i32, quad: i32, values: vec4f)", [&] {
    const Index at = position();
    const Dim part = printer.variable("part", kAnyPart);
    shader.store_quad(part * sums.part_size + sums.row_offset(at[0], at[1]), at[2], sums.columns);
  });
}

}  // namespace webkiln
