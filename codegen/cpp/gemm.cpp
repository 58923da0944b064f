#include <algorithm>

#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

using cpu::kMostDepth;
using cpu::kRowColumns;
using cpu::kTileRows;

/// The most rows of a block. Every block streams all the weights past its rows.
std::int64_t block_rows(const Gemm& gemm) {
  constexpr double kFirstLevelFloats = 4096;
  constexpr double kSecondLevelFloats = 65536;
  const double depth = std::max(estimate(gemm.depth), 1.0);
  // Weights that stay in the second-level cache are cheap to stream again, so the rows can keep to the first.
  const bool weights_stay = gemm.packed && depth * estimate(gemm.columns) <= kSecondLevelFloats / 2;
  const double rows = weights_stay ? kFirstLevelFloats / depth
                                   : kSecondLevelFloats / (gemm.patches ? depth : std::min<double>(depth, kMostDepth));
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(rows) / kTileRows, weights_stay ? 6 : 10,
                                  weights_stay ? 12 : 40) *
         kTileRows;
}

void print_decode(Printer& printer, const Gemm& gemm, const Expr& weights) {
  const Dim batch = printer.variable("batch", gemm.batches);
  const auto print_panel = [&](const Dim& panels, bool is_whole) {
    const Dim panel = is_whole ? printer.variable("panel", panels) : panels;
    printer.loop("first", "last", gemm.depth, [&](const Dim& k) {
      const int step = is_whole ? printer.dialect().lanes() : 1;
      for (int j = 0; j < kPanelWidth; j += step) {
        const Dim column = panel * kPanelWidth + j + (is_whole ? printer.lane() : 0);
        const Expr weight = at_indices(weights, {batch, k, column});
        const std::string value =
            is_whole ? printer.vector(weight) : printer.scalar(branch(less(column, gemm.columns), weight, 0.0));
        printer.line(cpp_store("to", DType::Float32, std::to_string(j), value, {DType::Float32, is_whole}));
      }
      printer.line(text("to += {};", kPanelWidth));
    });
  };
  const Dim whole = floor_div(gemm.columns, kPanelWidth);
  if (whole != 0) printer.block(text("if (panel < {})", printer.scalar(whole)), [&] { print_panel(whole, true); });
  if (whole * kPanelWidth != gemm.columns) {
    printer.block(text("if (panel == {})", printer.scalar(whole)), [&] { print_panel(whole, false); });
  }
}

/// A lone row uses each weight once, so storing decoded weights would cost more than multiplying them.
void print_multiply_row(Printer& printer, const Gemm& gemm, const Expr& weights) {
  const FactoredWeights parts = factor(weights);
  const Dim batch = printer.variable("batch", gemm.batches);
  const Dim first = printer.variable("group", floor_div(gemm.columns, kRowColumns)) * kRowColumns;
  const int lanes = printer.dialect().lanes();
  const int count = kRowColumns / lanes;
  const auto at = [&](const Expr& part, const Dim& k, int i) {
    return at_indices(part, {batch, k, first + i * lanes + printer.lane()});
  };
  printer.line(text("Floats sums[{}] = {{}};", count));
  printer.line("Floats total = {};");
  printer.loop("0", printer.scalar(gemm.depth), gemm.depth, [&](const Dim& k) {
    printer.line(text("const Floats x = splat(row[{}]);", printer.scalar(k)));
    printer.line("total += x;");
    for (int i = 0; i < count; ++i) {
      printer.line(text("sums[{0}] = multiply_add(x, {1}, sums[{0}]);", i, printer.vector(at(parts.codes, k, i))));
      printer.line(text("pin(sums[{}]);", i));
    }
  });
  for (int i = 0; i < count; ++i) {
    Expr sum = printer.local(text("sums[{}]", i), {DType::Float32, true});
    if (constant_value(parts.zero) != 0)
      sum = sum - printer.local("total", {DType::Float32, true}) * at(parts.zero, 0, i);
    printer.line(text("store(to + {}, {});", i * lanes, printer.vector(sum * at(parts.scale, 0, i))));
  }
}

}  // namespace

Launch cpp_gemm(const CppDialect& dialect, const Graph& graph, const Node& node) {
  const Gemm& gemm = *node.as<Gemm>();
  CppKernel kernel(dialect, graph, node.outputs[0]);
  Fields fields = product_fields(kernel, node, "GemmOperands", gemm.packed, block_rows(gemm));
  const std::string decode =
      gemm.packed ? "{}"
                  : kernel.lambda("decode", "int batch, int panel, int first, int last, float* to",
                                  [&](Printer& printer) { print_decode(printer, gemm, kernel.legal(gemm.weights)); });
  const bool may_be_one_row = !gemm.packed && bounds(gemm.rows).low <= 1 && bounds(gemm.columns).high >= kRowColumns;
  const std::string multiply_row =
      !may_be_one_row
          ? "{}"
          : kernel.lambda("multiply_row", "int batch, const float* row, int group, float* to",
                          [&](Printer& printer) { print_multiply_row(printer, gemm, kernel.legal(gemm.weights)); });
  const bool skips_zeros = can_skip_zeros(dialect, graph, gemm);
  fields.insert(fields.end(),
                {{"skips_zeros", skips_zeros ? "true" : "false"}, {"decode", decode}, {"multiply_row", multiply_row}});
  kernel.call("run_gemm", fields);
  const Dim rows = min(gemm.rows, block_rows(gemm));
  const Dim packed = max(rows * min(gemm.depth, kMostDepth), min(rows, cpu::kMostStreamingRows) * gemm.depth);
  const Dim staged = packed * (skips_zeros ? cpu::kFloatsPerCompacted : 1) +
                     (gemm.patches ? rows * (gemm.depth + cpu::kPatchSlack) : 0);
  return kernel.finish("gemm", product_units(gemm, block_rows(gemm)),
                       (gemm.packed ? 0 : kMostDepth * cpu::kMostStripColumns) + staged, cost_of(graph, node));
}

}  // namespace webkiln
