#include <algorithm>

#include "codegen/cpp/cpp_kernel.h"
#include "codegen/cpp/cpp_launches.h"
#include "codegen/cpp/product.h"
#include "templates/cpu/scratch.h"
#include "transpiler/ir/encoding.h"

namespace webkiln {
namespace {

using code::Formula;
using code::FunctionBuilder;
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

void build_decode(FunctionBuilder& f, const Gemm& gemm, const Expr& weights) {
  const Dim batch = f.index_argument("batch", gemm.batches);
  const Formula panel = f.argument("panel", code::kInt);
  const Formula first = f.argument("first", code::kInt);
  const Formula last = f.argument("last", code::kInt);
  const Formula to = f.argument("to", code::writable(DType::Float32));
  const auto decode_panel = [&](const Dim& number, bool is_whole) {
    f.loop(first, last, gemm.depth, [&](const Dim& k) {
      const int step = is_whole ? f.lanes() : 1;
      for (int j = 0; j < kPanelWidth; j += step) {
        const Dim column = number * kPanelWidth + j + (is_whole ? f.lane() : 0);
        const Expr weight = at_indices(weights, {batch, k, column});
        f.store(to, code::literal(j),
                is_whole ? f.vector(weight) : f.scalar(branch(less(column, gemm.columns), weight, 0.0)));
      }
      f.add({code::Assign{to, offset_by(to, code::literal(kPanelWidth))}});
    });
  };
  const Dim whole = floor_div(gemm.columns, kPanelWidth);
  if (whole != 0)
    f.when(code::operation(Op::Less, {panel, f.scalar(whole)}), [&] { decode_panel(f.index(panel, whole), true); });
  if (whole * kPanelWidth != gemm.columns)
    f.when(code::operation(Op::Equal, {panel, f.scalar(whole)}), [&] { decode_panel(whole, false); });
}

/// Legal weights as (code - zero_point) * scale, where the last two stay the same for `block` steps of k.
struct Factors {
  Expr code;
  Expr zero_point = 0.0;
  Expr scale = 1.0;
  Dim block;
  /// The steps of k whose codes one load gives.
  std::int64_t unrolled = 1;
};

Factors factors_of(const CppKernel& kernel, const Gemm& gemm) {
  if (!gemm.encoding) return {.code = kernel.legal(gemm.weights), .block = gemm.depth};
  const Encoding& encoding = *gemm.encoding;
  const Index at = axes_of({gemm.batches, gemm.depth, gemm.columns});
  return {.code = kernel.legal(cast(DType::Float32, code_at(kernel.graph(), encoding, at))),
          .zero_point = kernel.legal(zero_point_at(kernel.graph(), encoding, at)),
          .scale = kernel.legal(scale_at(kernel.graph(), encoding, at)),
          .block = encoding.block,
          .unrolled = encoding.bits == 4 ? kCodesPerWord : 1};
}

/// A lone row uses each weight once, so storing decoded weights would cost more than multiplying them.
void build_multiply_row(FunctionBuilder& f, const Gemm& gemm, const Factors& parts) {
  const Dim batch = f.index_argument("batch", gemm.batches);
  const Formula row = f.argument("row", code::read_only(DType::Float32));
  const Dim first = f.index_argument("group", floor_div(gemm.columns, kRowColumns)) * kRowColumns;
  const Formula to = f.argument("to", code::writable(DType::Float32));
  const int count = kRowColumns / f.lanes();
  const auto at = [&](const Expr& part, const Dim& k, int i) {
    return at_indices(part, {batch, k, first + i * f.lanes() + f.lane()});
  };
  const bool is_one_block = parts.block == gemm.depth;
  // One zero point for a whole column is taken off once, times the sum of the row.
  const bool centres_last = is_one_block && constant_value(parts.zero_point) != 0;
  const bool centres_each = !is_one_block && constant_value(parts.zero_point) != 0;

  const auto add_block = [&](const Dim& start, const Dim& length) {
    std::vector<Formula> sums;
    for (int i = 0; i < count; ++i) sums.push_back(f.let_mutable(f.vector(0.0)));
    const Formula total = f.let_mutable(f.vector(0.0), "total");
    const auto add_steps = [&](const Dim& k, std::int64_t steps) {
      std::vector<Formula> xs;
      for (int step = 0; step < steps; ++step) {
        xs.push_back(f.let(splat(load_from(row, f.scalar(k + step), code::kFloat), f.lanes())));
        if (centres_last) f.accumulate(Op::Add, total, xs.back());
      }
      for (int i = 0; i < count; ++i) {
        for (int step = 0; step < steps; ++step) {
          const Expr number = at(parts.code, k + step, i);
          const Formula weight = f.vector(centres_each ? number - at(parts.zero_point, start, i) : number);
          f.add({code::Assign{sums[i], {weight.type, code::Builtin::MultiplyAdd, {xs[step], weight, sums[i]}}}});
        }
      }
    };
    const Dim turns = floor_div(length, parts.unrolled);
    if (turns != 0) {
      f.loop(code::literal(0), f.scalar(turns), turns,
             [&](const Dim& turn) { add_steps(start + turn * parts.unrolled, parts.unrolled); });
    }
    add_steps(start + turns * parts.unrolled, mod(length, parts.unrolled).constant());
    for (int i = 0; i < count; ++i) {
      const Formula place = code::literal(i * f.lanes());
      Expr sum = f.local(sums[i]);
      if (centres_last) sum = sum - f.local(total) * at(parts.zero_point, start, i);
      sum = sum * at(parts.scale, start, i);
      if (!is_one_block) sum = sum + f.local(f.let(load_from(to, place, sums[i].type)));
      f.store(to, place, f.vector(sum));
    }
  };
  if (is_one_block) return add_block(0, gemm.depth);

  for (int i = 0; i < count; ++i) f.store(to, code::literal(i * f.lanes()), f.vector(0.0));
  const Dim blocks = floor_div(gemm.depth, parts.block);
  f.loop(code::literal(0), f.scalar(blocks), blocks,
         [&](const Dim& block) { add_block(block * parts.block, parts.block); });
  if (const Dim rest = mod(gemm.depth, parts.block); rest != 0) add_block(blocks * parts.block, rest);
}

/// A convolution to so few columns would spend much of its time on gathering patches.
bool suits_lines(const Gemm& gemm) {
  constexpr double kMostColumns = 63;
  return gemm.patches && gemm.packed && estimate(gemm.columns) <= kMostColumns &&
         estimate(gemm.depth) <= 2 * cpu::kMostDepth;
}

}  // namespace

Launch cpp_gemm(const code::Features& features, const Graph& graph, const Node& node, const Outlets& outlets) {
  const Gemm& gemm = *node.as<Gemm>();
  CppKernel kernel(features, graph, node.outputs[0], outlets);
  code::Fields fields = product_fields(kernel, node, "GemmOperands", gemm.packed, block_rows(gemm));
  const auto callback = [&](bool is_needed, const char* name, const code::BuildFunction& build) {
    return is_needed ? kernel.callback(name, build) : code::null(code::kCallback);
  };
  const bool may_be_one_row = !gemm.packed && bounds(gemm.rows).low <= 1 && bounds(gemm.columns).high >= kRowColumns;
  const bool skips_zeros = can_skip_zeros(features, graph, gemm);
  fields.emplace_back("skips_zeros", code::truth(skips_zeros));
  fields.emplace_back("decode", callback(!gemm.packed, "decode", [&](FunctionBuilder& f) {
                        build_decode(f, gemm, kernel.legal(gemm.weights));
                      }));
  fields.emplace_back("multiply_row", callback(may_be_one_row, "multiply_row", [&](FunctionBuilder& f) {
                        build_multiply_row(f, gemm, factors_of(kernel, gemm));
                      }));
  kernel.call(suits_lines(gemm) ? "run_gemm_on_lines" : "run_gemm", {code::record("Gemm", fields)});
  const cpu::scratch_layout::Gemm<Dim> scratch(
      min(gemm.rows, block_rows(gemm)), gemm.depth,
      {.decodes = !gemm.packed, .gathers = gemm.patches.has_value(), .compacts = skips_zeros});
  return kernel.finish(KernelKind::Gemm, product_units(gemm, block_rows(gemm), kTileRows), scratch.size,
                       cost_of(graph, node));
}

}  // namespace webkiln
