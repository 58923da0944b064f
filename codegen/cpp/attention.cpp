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
  const Formula scores = f.argument("scores", code::writable(DType::Float32));
  const auto element = [&](const Dim& key) {
    const bool is_vector = has_axis(key, f.lane().as_atom()->id);
    const Formula at = f.scalar(is_vector ? key - f.lane() : key);
    const Expr product = f.local(load_from(scores, at, {DType::Float32, is_vector ? f.lanes() : 1}));
    return replace(at_indices(score, {batch, query, key}), accumulator(), product);
  };
  store_run(f, scores, 0, attention.keys, attention.keys, element, [](const Dim& key) { return key; });
}

}  // namespace

Launch cpp_attention(const code::Features& features, const Graph& graph, const Node& node) {
  const Attention& attention = *node.as<Attention>();
  CppKernel kernel(features, graph, node.outputs[0]);
  const Formula locate = kernel.locator("AttentionOperands", attention.batches,
                                        {{"query", node.inputs[0], attention.query.offset},
                                         {"key", node.inputs[1], attention.key.offset},
                                         {"value", node.inputs[2], attention.value.offset},
                                         {"output", node.outputs[0], attention.output.offset}});
  const Formula score = attention.score.op() == Op::Accumulator
                            ? code::null(code::kCallback)
                            : kernel.callback("score", [&](FunctionBuilder& f) {
                                build_score(f, attention, kernel.legal(attention.score));
                              });
  const code::Fields fields = {{"queries", kernel.parameter(attention.queries)},
                               {"keys", kernel.parameter(attention.keys)},
                               {"depth", kernel.parameter(attention.depth)},
                               {"value_depth", kernel.parameter(attention.value_depth)},
                               {"query_stride", kernel.parameter(attention.query.row_stride)},
                               {"key_stride", kernel.parameter(attention.key.row_stride)},
                               {"value_stride", kernel.parameter(attention.value.row_stride)},
                               {"output_stride", kernel.parameter(attention.output.row_stride)},
                               {"zero_masked_rows", code::truth(attention.zero_masked_rows)},
                               {"locate", locate},
                               {"score", score}};
  kernel.call("run_attention", {code::record("Attention", fields)});
  const cpu::scratch_layout::Attention<Dim> scratch(attention.keys, attention.depth, attention.value_depth,
                                                    cpu::kWideLanes);
  return kernel.finish(KernelKind::Attention, attention.batches * ceil_div(attention.queries, cpu::kQueryBlock),
                       scratch.size, cost_of(graph, node));
}

}  // namespace webkiln
