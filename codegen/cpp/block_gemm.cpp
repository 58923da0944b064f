#include "codegen/cpp/block_gemm.h"

#include "codegen/cpp/product.h"
#include "templates/cpu/block_layout.h"
#include "transpiler/ir/encoding.h"

namespace webkiln {
namespace {

static_assert(kCodeRun == cpu::kRunLength);

/// Enough rows to repay taking each panel's words apart, and few enough to stay in the second-level cache.
constexpr std::int64_t kBlockRows = 64;

void build_write_term(code::FunctionBuilder& f, const Gemm& gemm, const Expr& term) {
  const Dim batch = f.index_argument("batch", gemm.batches);
  const Dim first = f.index_argument("panel", ceil_div(gemm.columns, kPanelWidth)) * kPanelWidth;
  const code::Formula to = f.argument("to", code::writable(DType::Float32));
  const Dim runs = ceil_div(gemm.depth, kCodeRun);
  f.loop(code::literal(0), f.scalar(runs), runs, [&](const Dim& run) {
    for (int i = 0; i < kPanelWidth; i += f.lanes()) {
      const code::Formula value = f.vector(at_indices(term, {batch, run * kCodeRun, first + i + f.lane()}));
      f.store(to, f.scalar(run * kPanelWidth + i), value);
    }
  });
}

}  // namespace

std::optional<Launch> cpp_block_gemm(const code::Features& features, const Graph& graph, const Node& node,
                                     const Outlets& outlets) {
  const Gemm& gemm = *node.as<Gemm>();
  if (!gemm.may_round_input || !gemm.encoding || gemm.patches) return std::nullopt;
  const Encoding& encoding = *gemm.encoding;
  if (encoding.bits != 4 || (encoding.block % kCodeRun != 0 && encoding.block != gemm.depth)) return std::nullopt;

  std::optional<Value> scales = encoding.scale.table;
  if (scales && (graph[*scales].dtype != DType::Float32 || encoding.block > kCodeRun)) scales.reset();
  CppKernel kernel(features, graph, node.outputs[0], outlets);
  code::Fields fields =
      product_fields(kernel, node, "BlockGemmOperands", encoding.codes, kBlockRows, {{"scales", scales}});
  // The tables are whole panels wide.
  const Index at = axes_of({gemm.batches, gemm.depth, ceil_div(gemm.columns, kPanelWidth) * kPanelWidth});
  const auto add_writer = [&](bool is_needed, const char* name, const Expr& term) {
    const auto build = [&](code::FunctionBuilder& f) { build_write_term(f, gemm, kernel.legal(term)); };
    fields.emplace_back(name, is_needed ? kernel.callback(name, build) : code::null(code::kCallback));
  };
  fields.emplace_back("zero_point", code::literal(float_constant(DType::Float32, encoding.zero_point.number)));
  add_writer(encoding.zero_point.table.has_value(), "write_zero_points", zero_point_at(graph, encoding, at));
  add_writer(!scales, "write_scales", scale_at(graph, encoding, at));
  kernel.call("run_block_gemm", {code::record("BlockGemm", fields)});

  const cpu::scratch_layout::BlockGemm<Dim> scratch(min(gemm.rows, kBlockRows), gemm.depth);
  return kernel.finish(KernelKind::BlockGemm, product_units(gemm, kBlockRows, cpu::kBlockTileRows), scratch.size,
                       cost_of(graph, node));
}

}  // namespace webkiln
