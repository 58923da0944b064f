#include "transpiler/ir/attention.h"

#include "codegen/attention_parts.h"
#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"
#include "templates/cpu/scratch.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

void build_score(FunctionBuilder& f, const Attention& attention, const Expr& score) {
  const Dim batch = f.index_argument("batch", attention.batches);
  const Dim query = f.index_argument("query", attention.queries);
  const Dim first = f.index_argument("first", attention.keys + 1);
  const Dim last = f.index_argument("last", attention.keys + 1);
  const Formula scores = f.argument("scores", code::writable(DType::Float32));
  const auto element = [&](const Dim& key) {
    const bool is_vector = has_axis(key, f.lane().as_atom()->id);
    const Formula at = f.scalar(is_vector ? key - f.lane() : key);
    const Expr product = f.local(load_from(scores, at, {DType::Float32, is_vector ? f.lanes() : 1}));
    return replace(at_indices(score, {batch, query, key}), accumulator(), product);
  };
  store_run(f, scores, first, last, attention.keys, element, [](const Dim& key) { return key; });
}

Formula see_callback(CppKernel& kernel, const Attention& attention) {
  if (!attention.first_key && !attention.end_key) return code::null(code::kCallback);
  return kernel.callback("see", [&](FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", attention.batches);
    const Dim query = f.index_argument("query", attention.queries);
    const Formula both = f.argument("both", code::writable(DType::Int32));
    const SeenKeys seen = seen_keys(attention);
    f.store(both, code::literal(0), f.scalar(at_indices(kernel.legal(seen.first), {batch, query})));
    f.store(both, code::literal(1), f.scalar(at_indices(kernel.legal(seen.end), {batch, query})));
  });
}

/// Calls the library's `function`, which writes to `output`.
void call_library(CppKernel& kernel, const std::string& function, const Node& node, const Matrices& output,
                  Value result, const Dim& parts) {
  const Attention& attention = *node.as<Attention>();
  const Formula locate = kernel.locator("AttentionOperands", attention.batches,
                                        {{"query", node.inputs[0], attention.query.offset},
                                         {"key", node.inputs[1], attention.key.offset},
                                         {"value", node.inputs[2], attention.value.offset},
                                         {"output", result, output.offset}});
  const Formula see = see_callback(kernel, attention);
  // The library scales for nothing, which spares most decoders a pass over their scores.
  Expr rest = attention.score;
  Expr scale = cast(DType::Float32, 1);
  if (rest.op() == Op::Mul && rest.operand(0).op() == Op::Accumulator) {
    if (const double factor = constant_value(rest.operand(1)).value_or(0); factor > 0 && factor < 1) {
      scale = rest.operand(1);
      rest = accumulator();
    }
  }
  const Formula score =
      rest.op() == Op::Accumulator
          ? code::null(code::kCallback)
          : kernel.callback("score", [&](FunctionBuilder& f) { build_score(f, attention, kernel.legal(rest)); });
  const code::Fields fields = {{"queries", kernel.parameter(attention.queries)},
                               {"keys", kernel.parameter(attention.keys)},
                               {"depth", kernel.parameter(attention.depth)},
                               {"value_depth", kernel.parameter(attention.value_depth)},
                               {"query_stride", kernel.parameter(attention.query.row_stride)},
                               {"key_stride", kernel.parameter(attention.key.row_stride)},
                               {"value_stride", kernel.parameter(attention.value.row_stride)},
                               {"output_stride", kernel.parameter(output.row_stride)},
                               {"zero_masked_rows", code::truth(attention.zero_masked_rows)},
                               {"batches", kernel.parameter(attention.batches)},
                               {"group", kernel.parameter(attention.group)},
                               {"parts", kernel.parameter(parts)},
                               {"scale", code::literal(scale)},
                               {"locate", locate},
                               {"see", see},
                               {"score", score}};
  kernel.call(function, {code::record("Attention", fields)});
}

}  // namespace

std::vector<Launch> cpp_attention(const code::Features& features, const Target& target, Graph& graph,
                                  const Node& node) {
  const Attention& attention = *node.as<Attention>();
  const cpu::scratch_layout::Attention<Dim> scratch(attention.keys, attention.depth, attention.value_depth,
                                                    cpu::kWideLanes);
  const Dim decodes = is_decoding(graph, attention, cpu::kMostUnpackedQueries);
  std::vector<Launch> launches;

  CppKernel whole(features, graph, node.outputs[0]);
  call_library(whole, "run_attention", node, attention.output, node.outputs[0], 1);
  const Dim blocks = attention.batches * ceil_div(attention.queries, cpu::kQueryBlock);
  add_when(1 - decodes, whole.finish(KernelKind::Attention, blocks, scratch.size, cost_of(graph, node)), launches);
  if (decodes == 0) return launches;

  // A part stays in the second-level cache for the groups after the first, and is long enough to repay its joining.
  constexpr std::int64_t kPartKeys = 128;
  constexpr std::int64_t kMostParts = 32;
  const Dim count = clamp(ceil_div(attention.keys, kPartKeys), 1, kMostParts);
  const Value parts = new_parts(graph, attention, cpu::kMostUnpackedQueries, count);
  const Shape& shape = graph[parts].shape;
  CppKernel split(features, graph, parts);
  call_library(split, "run_attention_parts", node,
               {.offset = axes_of(shape)[kBatchAxis] * element_count(part(shape, 1)), .row_stride = shape[3]}, parts,
               count);
  const Dim units = floor_div(attention.batches, attention.group) * attention.queries * count;
  add_when(decodes, split.finish(KernelKind::Attention, units, scratch.key_panels, cost_of(graph, node)), launches);
  add_join(target, graph, node, parts, decodes, launches);
  return launches;
}

}  // namespace webkiln
