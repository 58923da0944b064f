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

bool can_reduce_rows(const Tile& tile, Precision precision, double depth, std::size_t reductions) {
  constexpr double kMostReads = 48;
  const int words = static_cast<int>(reductions) * (tile.threads() + tile.rows());
  return members_of(tile) >= 2 && depth / 4 / members_of(tile) <= kMostReads &&
         Staging(tile, precision).quads() + words / 4 < kWorkgroupQuads;
}

}  // namespace

bool is_worth_fusing_left(const Graph& graph, const Node& gemm, const Node& map, const TileMenu& menu,
                          Precision precision) {
  // Past this a dispatch is a small part of the product's time, and on a small GPU a norm's second reading is not.
  constexpr double kMostMultiplyAdds = 128e6;
  const Gemm& product = *gemm.as<Gemm>();
  const Dim size = product.batches * product.rows * product.columns * product.depth;
  if (product.patches || !size.is_constant() || estimate(size) > kMostMultiplyAdds) return false;
  const Expr left = fused_left_operand(graph, gemm, map);
  const std::size_t reductions = shared_reductions(left, kColumnAxis).size();
  const auto suits = [&](const Tiling& tiling) {
    return reductions == 0 || can_reduce_rows(tiling.tile, precision, estimate(product.depth), reductions);
  };
  return reads_along_rows(left) && std::ranges::all_of(menu.tilings_for(product), suits);
}

std::string declare_fused_left(Shader& shader, const Node& gemm, const Node& map, const Tile& tile) {
  const Gemm& product = *gemm.as<Gemm>();
  const Expr left = fused_left_operand(shader.graph(), gemm, map);
  const auto row_of = [&](code::FunctionBuilder& f) {
    const Dim batch = f.index_argument("batch", product.batches);
    return std::vector{at_indices(left, {batch, f.index_argument("row", product.rows)})};
  };
  std::string arguments;
  std::string keep;
  shader.function("left_at", [&](code::FunctionBuilder& f) {
    std::vector<Expr> bodies = row_of(f);
    const Dim k = f.index_argument("quad", ceil_div(product.depth, 4)) * 4 + f.lane();
    int count = 0;
    replace_shared_reductions(bodies, kColumnAxis, [&](const Expr& reduce) {
      const std::string name = text("total{}", count++);
      shader.declare(text("var<workgroup> each_{}: array<{}, {}>;\n", name, wgsl_type({reduce.type()}), tile.rows()));
      arguments += text(", each_{}[u32(at.z) % {}]", name, tile.rows());
      keep += text("each_{0}[line] = {0};\n", name);
      return f.local(f.argument(name, {reduce.type()}));
    });
    f.return_value(f.vector(zero_past(k, product.depth, with_axis(bodies.front(), kColumnAxis, k))));
  });
  shader.declare(
      text("fn locate(row: i32) -> vec3i {{ return vec3i(0, 0, row); }}\n"
           "fn left(batch: i32, at: vec3i, k: i32) -> vec4f {{ return left_at(batch, at.z, k{}); }}\n",
           arguments));
  if (keep.empty()) return "";
  const std::string reduce = shader.statements([&](code::FunctionBuilder& f) {
    RowThreads threads(shader, f, {.threads = tile.threads(), .members = members_of(tile)});
    std::vector<Expr> bodies = row_of(f);
    replace_shared_reductions(bodies, kColumnAxis, [&](const Expr& reduction) { return threads.reduce(reduction); });
  });
  return fill_template("templates/webgpu/gemm_totals.wgsl",
                       {{"members", std::to_string(members_of(tile))}, {"reduce", reduce}, {"keep", keep}});
}

}  // namespace webkiln
