#include "codegen/js/js_target.h"

#include <algorithm>

#include "codegen/cpu_loops.h"
#include "codegen/js/js_printer.h"
#include "codegen/js/used_declarations.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;

/// The rows of one unit of a Gemm. templates/js/gemm.js stages that many at a time.
constexpr std::int64_t kBlockRows = 64;

Launch map_launch(const Graph& graph, const Node& node, const Destination& to) {
  CpuKernel kernel(kJsFeatures, graph, to.value);
  const Dim units = build_map(kernel, node, to);
  return kernel.finish(KernelKind::Map, print_js, units, cost_of(graph, node));
}

/// A callback that fills `to`, from `at` on, with one line of a matrix.
Formula line_reader(CpuKernel& kernel, const std::string& name, const Gemm& gemm, const Dim& lines,
                    const std::function<Expr(const Dim& batch, const Dim& line, const Dim& k)>& element) {
  return kernel.callback(name, [&](FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", gemm.batches);
    const Dim line = f.index_argument("line", lines);
    const Formula to = f.argument("to", code::writable(DType::Float32));
    store_run(
        f, offset_by(to, f.argument("at", code::kInt)), 0, gemm.depth, gemm.depth,
        [&](const Dim& k) { return element(batch, line, k); }, [](const Dim& k) { return k; });
  });
}

Launch gemm_launch(const Graph& graph, const Node& node, const Gemm& gemm) {
  CpuKernel kernel(kJsFeatures, graph, node.outputs[0]);
  const Expr left = kernel.legal(left_operand(graph, gemm, node.inputs[0]));
  const Formula read_row =
      line_reader(kernel, "readRow", gemm, gemm.rows,
                  [&](const Dim& batch, const Dim& row, const Dim& k) { return at_indices(left, {batch, row, k}); });
  const Expr right = kernel.legal(gemm.weights);
  const Formula read_column = line_reader(
      kernel, "readColumn", gemm, gemm.columns,
      [&](const Dim& batch, const Dim& column, const Dim& k) { return at_indices(right, {batch, k, column}); });

  const Index axes = axes_of({gemm.batches, gemm.rows, gemm.columns});
  const Dim offset = offset_in(gemm.output, {gemm.batches, gemm.rows, gemm.columns});
  const Expr bias = node.inputs.size() > 1 ? graph.load(node.inputs[1], Index{axes[0], axes[2]}) : Expr(0.0);
  const Expr finished = kernel.legal(replace(gemm.epilogue, accumulator(), accumulator() + bias));
  const Formula write = kernel.callback("write", [&](FunctionBuilder& f) {
    const std::vector<Expr> at = {f.index_argument("batch", gemm.batches), f.index_argument("row", gemm.rows),
                                  f.index_argument("column", gemm.columns)};
    const Expr sum = f.local(f.argument("sum", code::kFloat));
    const Formula value = f.scalar(replace(at_indices(finished, at), accumulator(), sum));
    f.store(kernel.output(), f.scalar(at_indices(offset, at)), value);
  });
  const Formula product = code::record("Gemm", {{"rows", kernel.parameter(gemm.rows)},
                                                {"columns", kernel.parameter(gemm.columns)},
                                                {"depth", kernel.parameter(gemm.depth)},
                                                {"readRow", read_row},
                                                {"readColumn", read_column},
                                                {"write", write}});
  kernel.entry().add({code::Invoke{code::call("gemm", code::kNothing, {product, kernel.begin(), kernel.end()})}});
  return kernel.finish(KernelKind::Gemm, print_js, gemm.batches * ceil_div(gemm.rows, kBlockRows),
                       cost_of(graph, node));
}

class JsTarget final : public Target {
 public:
  explicit JsTarget(Backend owner) : owner_(owner) {}

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override {
    if (node.as<Map>() != nullptr) return {map_launch(graph, node, {node.outputs[0]})};
    if (const auto* gemm = node.as<Gemm>()) return {gemm_launch(graph, node, *gemm)};
    return decomposed(graph, node);
  }

  [[nodiscard]] std::optional<Launch> launch_into(const Graph& graph, const Node& map,
                                                  const Destination& to) const override {
    return map_launch(graph, map, to);
  }

  [[nodiscard]] bool can_store(const Graph& /*graph*/, const Node& /*node*/, const Stores& stores) const override {
    return stores.outlets.empty();
  }

  [[nodiscard]] std::string meta_slot(int slot, int /*operand_count*/) const override { return text("meta[{}]", slot); }

  void assemble(const std::vector<Kernel>& kernels, BackendArtifacts& artifacts) const override {
    const std::string math(embedded_file("templates/js/math.js"));
    std::string module;
    std::vector<std::string> names;
    std::string bodies;
    for (const Kernel& kernel : kernels) {
      bodies += "\n" + readable_source(kernel);
      names.push_back(kernel.name);
    }
    if (std::ranges::count(kernels, KernelKind::Gemm, &Kernel::kind) > 0)
      module += text("\n{}", embedded_file("templates/js/gemm.js"));
    module += text("{}\nexport default {{ {} }};\n", bodies, join(names, ", "));
    const std::string name = text("{}-kernels.js", name_of(owner_));
    artifacts.files.push_back({"kernels", name, compact_source(with_used_declarations(math, module))});
    artifacts.sources.push_back({"", name, math + module});
  }

 private:
  Backend owner_;
};

}  // namespace

std::unique_ptr<Target> make_js_target(Backend owner) { return std::make_unique<JsTarget>(owner); }

}  // namespace webkiln
