#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpu_loops.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

void print_score(Printer& printer, const Attention& attention, const Expr& score) {
  const Dim batch = printer.variable("batch", attention.batches);
  const Dim query = printer.variable("query", attention.queries);
  const auto element = [&](const Dim& key) {
    const bool is_vector = has_axis(key, printer.lane().as_atom()->id);
    const std::string at = printer.scalar(is_vector ? key - printer.lane() : key);
    const Expr product = printer.local(
        is_vector ? text("load_as<{}>(scores + {})", printer.dialect().lanes(), at) : text("scores[{}]", at),
        {DType::Float32, is_vector});
    return replace(at_indices(score, {batch, query, key}), accumulator(), product);
  };
  print_run(
      printer, 0, attention.keys, attention.keys, element, [](const Dim& key) { return key; },
      [](const std::string& at, const std::string& value, ValueType type) {
        return cpp_store("scores", DType::Float32, at, value, type);
      });
}

}  // namespace

Launch cpp_attention(const CppDialect& dialect, const Graph& graph, const Node& node) {
  const Attention& attention = *node.as<Attention>();
  CppKernel kernel(dialect, graph, node.outputs[0]);
  const std::string locate = kernel.locator("AttentionOperands", attention.batches,
                                            {{node.inputs[0], attention.query.offset},
                                             {node.inputs[1], attention.key.offset},
                                             {node.inputs[2], attention.value.offset},
                                             {node.outputs[0], attention.output.offset}});
  const std::string score = attention.score.op() == Op::Accumulator
                                ? "{}"
                                : kernel.lambda("score", "int batch, int query, float* scores", [&](Printer& printer) {
                                    print_score(printer, attention, kernel.legal(attention.score));
                                  });
  kernel.call("run_attention", {{"queries", kernel.parameter(attention.queries)},
                                {"keys", kernel.parameter(attention.keys)},
                                {"depth", kernel.parameter(attention.depth)},
                                {"value_depth", kernel.parameter(attention.value_depth)},
                                {"query_stride", kernel.parameter(attention.query.row_stride)},
                                {"key_stride", kernel.parameter(attention.key.row_stride)},
                                {"value_stride", kernel.parameter(attention.value.row_stride)},
                                {"output_stride", kernel.parameter(attention.output.row_stride)},
                                {"zero_masked_rows", attention.zero_masked_rows ? "true" : "false"},
                                {"locate", locate},
                                {"score", score}});
  const Dim scratch = (attention.keys + kPanelWidth + cpu::kWideLanes) *
                      (cpu::kQueryBlock + attention.depth + attention.value_depth + kPanelWidth);
  return kernel.finish("attention", attention.batches * ceil_div(attention.queries, cpu::kQueryBlock), scratch,
                       cost_of(graph, node));
}

}  // namespace webkiln
