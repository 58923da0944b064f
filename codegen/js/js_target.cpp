#include "codegen/js/js_target.h"

#include "codegen/cpu_loops.h"
#include "codegen/js/js_dialect.h"
#include "codegen/js/used_declarations.h"
#include "codegen/legalize.h"
#include "transpiler/ir/decompose.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {
namespace {

/// The rows of one unit of a Gemm. templates/js/gemm.js stages that many at a time.
constexpr std::int64_t kBlockRows = 64;

std::string store_in(const std::string& array, const std::string& offset, const std::string& value, ValueType type) {
  return text("{}[{}] = {}{};", array, offset, value, type.element == DType::Bool ? " ? 1 : 0" : "");
}

std::string function_text(const KernelWriter& writer, const std::string& body) {
  std::vector<std::string> names;
  names.reserve(writer.inputs().size() + 1);
  for (std::size_t i = 0; i < writer.inputs().size(); ++i) names.push_back(text("input{}", i));
  names.emplace_back("result");
  return text("function {}([{}], meta, begin, end) {{\n  {}\n}}\n", kKernelName, join(names, ", "),
              replace_all(body.substr(0, body.size() - 1), "\n", "\n  "));
}

Launch map_launch(const Graph& graph, const Node& node) {
  KernelWriter writer(graph, node.outputs[0]);
  const JsDialect dialect;
  Printer printer(dialect, writer);
  const Dim units = print_map(printer, node, [](const std::string& offset, const std::string& value, ValueType type) {
    return store_in("result", offset, value, type);
  });
  return writer.finish("map", function_text(writer, printer.take()), units, cost_of(graph, node));
}

Launch gemm_launch(const Graph& graph, const Node& node, const Gemm& gemm) {
  KernelWriter writer(graph, node.outputs[0]);
  const JsDialect dialect;
  Printer printer(dialect, writer);
  const auto legal = [&](const Expr& expr) { return legalize(graph, expr, IntegerWidth::UpTo64); };
  // Each callback fills `to`, from `at` on, with one line of a matrix.
  const auto callback =
      [&](const std::string& name, const Dim& lines, const Dim& length,
          const std::function<Expr(const Dim& batch, const Dim& line, const Dim& position)>& element) {
        printer.block(text("function {}(batch, line, to, at)", name), [&] {
          const Dim batch = printer.variable("batch", gemm.batches);
          const Dim line = printer.variable("line", lines);
          print_run(
              printer, 0, length, length, [&](const Dim& position) { return element(batch, line, position); },
              [](const Dim& position) { return position; },
              [](const std::string& offset, const std::string& value, ValueType type) {
                return store_in("to", "at + " + offset, value, type);
              });
        });
      };
  const Expr left = legal(left_operand(graph, gemm, node.inputs[0]));
  callback("readRow", gemm.rows, gemm.depth,
           [&](const Dim& batch, const Dim& row, const Dim& k) { return at_indices(left, {batch, row, k}); });
  callback("readColumn", gemm.columns, gemm.depth, [&](const Dim& batch, const Dim& column, const Dim& k) {
    return at_indices(legal(gemm.weights), {batch, k, column});
  });

  const Index axes = axes_of({gemm.batches, gemm.rows, gemm.columns});
  const Dim offset = offset_in(gemm.output, {gemm.batches, gemm.rows, gemm.columns});
  const Expr bias = node.inputs.size() > 1 ? graph.load(node.inputs[1], Index{axes[0], axes[2]}) : Expr(0.0);
  const Expr finished = legal(replace(gemm.epilogue, accumulator(), accumulator() + bias));
  printer.block("function write(batch, row, column, sum)", [&] {
    const std::vector<Expr> at = {printer.variable("batch", gemm.batches), printer.variable("row", gemm.rows),
                                  printer.variable("column", gemm.columns)};
    const std::string value =
        printer.scalar(replace(at_indices(finished, at), accumulator(), printer.local("sum", {})));
    printer.line(store_in("result", printer.scalar(at_indices(offset, at)), value, {}));
  });
  printer.line(text("gemm({{ rows: {}, columns: {}, depth: {}, readRow, readColumn, write }}, begin, end);",
                    writer.parameter(gemm.rows), writer.parameter(gemm.columns), writer.parameter(gemm.depth)));
  return writer.finish("gemm", function_text(writer, printer.take()), gemm.batches * ceil_div(gemm.rows, kBlockRows),
                       cost_of(graph, node));
}

class JsTarget final : public Target {
 public:
  explicit JsTarget(Backend owner) : owner_(owner) {}

  [[nodiscard]] std::vector<Launch> launches(Graph& graph, const Node& node) const override {
    if (node.as<Map>() != nullptr) return {map_launch(graph, node)};
    if (const auto* gemm = node.as<Gemm>()) return {gemm_launch(graph, node, *gemm)};
    return decomposed(graph, node);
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
    if (bodies.find("function gemm_") != std::string::npos)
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
