#include "codegen/webgpu/fused_left.h"

#include <algorithm>
#include <bit>

#include "codegen/webgpu/shared_reductions.h"
#include "codegen/webgpu/staging.h"
#include "codegen/webgpu/vector_fusions.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

/// The threads that share each of a tile's rows in a reduction.
int members_of(const Tile& tile) { return tile.threads() / static_cast<int>(std::bit_ceil(unsigned(tile.rows()))); }

bool reads_along_rows(const Expr& left) {
  return std::ranges::all_of(loads_of(left), [](const Expr& load) {
    if (load.operand(0).op() != Op::Index) return false;
    const std::optional<Dim> stride = stride_along(load.operand(0)->dim, kColumnAxis);
    return stride == Dim(0) || stride == Dim(1);
  });
}

/// The largest parts of `left` that come from reductions and are the same along a row, such as a norm's mean and scale.
std::vector<Expr> row_figures(const Expr& left) {
  const ExprMap<std::set<int>> axes = free_axes_by_node(left);
  const auto varies = [&](const Expr& expr) { return axes.at(expr).contains(kColumnAxis); };
  std::vector<Expr> figures;
  const auto add = [&](const Expr& expr) {
    const auto is_it = [&](const Expr& other) { return same(other, expr); };
    if (!varies(expr) && contains(expr, Op::Reduce) && std::ranges::none_of(figures, is_it)) figures.push_back(expr);
  };
  walk(left, [&](const Expr& expr) {
    if (varies(expr)) std::ranges::for_each(expr->operands, add);
  });
  add(left);
  // A later one may hold an earlier one, and must be replaced first.
  std::ranges::stable_sort(figures, std::greater{}, node_count);
  return figures;
}

bool can_reduce_rows(const Tile& tile, Precision precision, double depth, const Expr& left) {
  constexpr double kMostReads = 24;
  const int words = static_cast<int>(shared_reductions(left, kColumnAxis).size() * tile.threads() +
                                     row_figures(left).size() * tile.rows());
  return members_of(tile) >= 2 && depth / 4 / members_of(tile) <= kMostReads &&
         Staging(tile, precision).quads() + words / 4 < kWorkgroupQuads;
}

}  // namespace

bool is_worth_fusing_left(const Graph& graph, const Node& gemm, const Node& map, const TileMenu& menu,
                          Precision precision) {
  // Past this a dispatch is a small part of the product's time, and a fetch that computes no longer hides its wait.
  constexpr double kMostMultiplyAdds = 64e6;
  const Gemm& product = *gemm.as<Gemm>();
  const Dim size = product.batches * product.rows * product.columns * product.depth;
  if (product.patches || !size.is_constant() || estimate(size) > kMostMultiplyAdds) return false;
  const Expr left = fused_left_operand(graph, gemm, map);
  const auto suits = [&](const Tiling& tiling) {
    return !contains(left, Op::Reduce) || can_reduce_rows(tiling.tile, precision, estimate(product.depth), left);
  };
  return reads_along_rows(left) && std::ranges::all_of(menu.tilings_for(product), suits);
}

std::string declare_fused_left(Shader& shader, const Node& gemm, const Node& map, const Tile& tile) {
  const Gemm& product = *gemm.as<Gemm>();
  const Expr left = fused_left_operand(shader.graph(), gemm, map);
  const std::vector<Expr> figures = row_figures(left);
  const auto row_of = [&](code::FunctionBuilder& f) {
    return std::vector<Expr>{f.index_argument("batch", product.batches), f.index_argument("row", product.rows)};
  };
  std::string arguments;
  std::string keep;
  shader.function("left_at", [&](code::FunctionBuilder& f) {
    const std::vector<Expr> row = row_of(f);
    const Dim k = f.index_argument("quad", ceil_div(product.depth, 4)) * 4 + f.lane();
    Expr element = left;
    for (std::size_t i = 0; i < figures.size(); ++i) {
      const code::Type type = {figures[i].type()};
      shader.declare(text("var<workgroup> figures{}: array<{}, {}>;\n", i, wgsl_type(type), tile.rows()));
      arguments += text(", figures{}[u32(at.z) % {}]", i, tile.rows());
      keep += text("figures{0}[line] = figure{0};\n", i);
      element = replace(element, figures[i], f.local(f.argument(text("figure{}", i), type)));
    }
    f.return_value(f.vector(zero_past(k, product.depth, at_indices(element, {row[0], row[1], k}))));
  });
  shader.declare(
      text("fn locate(row: i32) -> vec3i {{ return vec3i(0, 0, row); }}\n"
           "fn left(batch: i32, at: vec3i, k: i32) -> vec4f {{ return left_at(batch, at.z, k{}); }}\n",
           arguments));
  if (figures.empty()) return "";
  const std::string reduce = shader.statements([&](code::FunctionBuilder& f) {
    RowThreads threads(shader, f, {.threads = tile.threads(), .members = members_of(tile)});
    const std::vector<Expr> row = row_of(f);
    std::vector<Expr> bodies;
    for (const Expr& figure : figures) bodies.push_back(at_indices(figure, row));
    replace_shared_reductions(bodies, kColumnAxis, [&](const Expr& reduction) { return threads.reduce(reduction); });
    for (std::size_t i = 0; i < bodies.size(); ++i) f.let_mutable(f.scalar(bodies[i]), text("figure{}", i));
  });
  return fill_template("templates/webgpu/gemm_figures.wgsl",
                       {{"members", std::to_string(members_of(tile))}, {"reduce", reduce}, {"keep", keep}});
}

}  // namespace webkiln
