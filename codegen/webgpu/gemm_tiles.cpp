// scripts/tune-tiles times tiles and fits their figures. These are an H100's, and a small GPU is taken to have fewer of
// the same cores. No tile relies on a subgroup size or passes WebGPU's default limits.

#include "codegen/webgpu/gemm_tiles.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace webkiln {
namespace {

/// A tile, and microseconds for a core of the GPU.
struct TimedTile {
  Tile tile;
  double wait;    ///< For one step along the depth, when it has nothing else to do.
  double step;    ///< For each workgroup's step, when it is busy.
  double finish;  ///< For each workgroup's start and end.
};

/// From 8 x 16 to 96 x 128. A larger tile reuses each load more. A smaller one makes more workgroups, and puts more
/// threads on the depth. Five rows a thread waste little of the 49, 196 and 197 rows that images come to.
constexpr std::array kTiles = {
    // A Tile's members in order: across, down, slices, thread_rows, thread_quads, stage, unrolled.
    TimedTile{{4, 4, 16, 2, 1, 32, 1}, 0.60, 0.226, 0.41},  // 8 x 16
    TimedTile{{4, 8, 8, 2, 1, 16, 1}, 0.40, 0.193, 0.29},   // 16 x 16
    TimedTile{{4, 8, 4, 4, 1, 8, 1}, 0.48, 0.137, 0.32},    // 32 x 16
    TimedTile{{4, 8, 8, 4, 1, 16, 1}, 0.56, 0.270, 0.63},   // 32 x 16
    TimedTile{{4, 8, 4, 5, 1, 16, 4}, 0.53, 0.335, 0.81},   // 40 x 16
    TimedTile{{8, 8, 2, 5, 1, 8, 4}, 0.62, 0.326, 0.70},    // 40 x 32
    TimedTile{{8, 8, 4, 4, 2, 8, 1}, 0.62, 0.515, 1.20},    // 32 x 64
    TimedTile{{8, 16, 1, 4, 1, 4, 4}, 0.58, 0.244, 0.51},   // 64 x 32
    TimedTile{{8, 16, 1, 6, 2, 4, 4}, 0.70, 0.600, 1.95},   // 96 x 64
    TimedTile{{8, 16, 1, 8, 2, 4, 4}, 0.90, 0.788, 2.53},   // 128 x 64
    TimedTile{{16, 16, 1, 5, 2, 4, 4}, 0.95, 1.063, 3.50},  // 80 x 128
    TimedTile{{16, 16, 1, 6, 2, 4, 4}, 1.09, 1.260, 3.80},  // 96 x 128
};
/// For a left operand that a depthwise convolution makes. Each column of tiles makes it again, so it must be narrow.
constexpr std::array kTilesWithDepthwise = {
    TimedTile{{4, 4, 16, 2, 1, 32, 1}, 1.25, 0.6, 0.35},  // 8 x 16
    TimedTile{{8, 4, 4, 4, 1, 8, 1}, 0.88, 0.35, 0.2},    // 16 x 32
};
/// A depthwise convolution alone takes this long for each output, and for its dispatch on the GPU and on the CPU.
constexpr double kDepthwiseOutputTime = 5e-6;
constexpr double kDepthwiseDispatchTime = 5;

/// A product has other shaders for a small GPU only if the large one's would take this many times as long there.
constexpr double kLeastLoss = 1.15;
constexpr double kDispatchTime = 3;
/// For each sum that a second dispatch adds up, and for each quad that a convolution gathers.
constexpr double kPartialSumTime = 1.8e-6;
constexpr double kGatherTime = 3.5e-4;
constexpr std::array kPartCounts = {1, 2, 3, 4, 6, 8, 12, 16};
constexpr double kShallowestPart = 128;
/// A tile must save this share of a run: of its products, and of what any run takes.
constexpr double kLeastSaving = 0.01;
constexpr double kRunTime = 250;

/// Where sizes come with the inputs, this tile takes over from the smaller ones once it has enough workgroups.
constexpr int kForManyRows = 7;
constexpr std::int64_t kEnoughGroupsEachCore = 2;

/// Up to this many rows there is nothing to reuse, and all that counts is having many weights in flight.
constexpr int kFewRows = 4;
constexpr Tile kFewPixels = {.across = 2, .slices = 64, .unrolled = 4};

/// For a product this small the dispatch is the whole cost, so the shader that compiles fastest is the best.
constexpr double kTinyProduct = 65536;
constexpr double kDeepestPlain = 24;
constexpr Tile kPlain = {.across = 8, .down = 8};
constexpr Tile kPlainAndDeep = {.across = 2, .down = 2, .slices = 16, .unrolled = 2};

struct Sizes {
  explicit Sizes(const Gemm& gemm)
      : is_static((gemm.batches * gemm.rows * gemm.columns).is_constant()),
        gathers(gemm.patches.has_value()),
        batches(estimate(gemm.batches)),
        rows(std::max(estimate(gemm.rows), gemm.rows.is_constant() ? 0.0 : 49.0)),
        columns(estimate(gemm.columns)),
        depth(estimate(gemm.depth)) {}

  bool is_static;
  bool gathers;
  double batches;
  double rows;
  double columns;
  double depth;
};

double time_of(const TimedTile& timed, int parts, const Sizes& sizes, double cores) {
  const Tile& tile = timed.tile;
  const double groups =
      sizes.batches * std::ceil(sizes.rows / tile.rows()) * std::ceil(sizes.columns / 4 / tile.quads());
  const double each_core = std::ceil(groups * parts / cores);
  const double step = timed.step + (sizes.gathers ? kGatherTime * tile.rows() * tile.stage : 0);
  const double steps = std::ceil(sizes.depth / 4 / parts / tile.stage);
  const double adding = kDispatchTime + 1 + sizes.batches * sizes.rows * sizes.columns * parts * kPartialSumTime;
  const double busy = each_core * step;
  // std::hypot rounds differently from one system to the next, and could tip a close choice.
  const double overlapped = std::sqrt(timed.wait * timed.wait + busy * busy);
  return kDispatchTime + steps * overlapped + each_core * timed.finish + (parts > 1 ? adding : 0);
}

struct Timed {
  Tiling tiling;
  int row = 0;
  double time = std::numeric_limits<double>::infinity();
};

Timed fastest(const std::vector<int>& offered, const Sizes& sizes, double cores) {
  Timed best;
  for (const int row : offered) {
    if (!sizes.is_static && row > kForManyRows) continue;
    for (const int parts : kPartCounts) {
      if (parts > 1 && sizes.depth / parts < kShallowestPart) break;
      const double time = time_of(kTiles[row], parts, sizes, cores);
      if (time < best.time) best = {{kTiles[row].tile, parts}, row, time};
    }
  }
  return best;
}

/// The tile of a product that needs none from the table.
std::optional<Tile> simple_tile(const Gemm& gemm, const Sizes& sizes) {
  const bool is_tiny = sizes.is_static && sizes.batches * sizes.rows * sizes.columns * sizes.depth < kTinyProduct;
  if (is_tiny && sizes.depth <= kDeepestPlain) return kPlain;
  if (bounds(gemm.rows).high <= kFewRows) return kFewPixels;
  return is_tiny ? std::optional(kPlainAndDeep) : std::nullopt;
}

Timed fastest(const TileMenu::Offer& offer, const Sizes& sizes) {
  return fastest(offer.tiles[sizes.gathers ? 1 : 0], sizes, offer.cores);
}

TileMenu::Offer offer_for(const Graph& graph, double cores) {
  std::array<std::vector<Sizes>, 2> products;
  for_each_node(graph.body, [&](const Node& node) {
    const auto* gemm = node.as<Gemm>();
    if (gemm != nullptr && !simple_tile(*gemm, Sizes(*gemm))) products[gemm->patches ? 1 : 0].emplace_back(*gemm);
  });
  const auto total_time = [&](std::size_t kind, const std::vector<int>& offered) {
    double total = 0;
    for (const Sizes& sizes : products[kind]) total += fastest(offered, sizes, cores).time;
    return total;
  };
  TileMenu::Offer offer{.cores = cores};
  offer.tiles[0].resize(kTiles.size());
  std::iota(offer.tiles[0].begin(), offer.tiles[0].end(), 0);
  offer.tiles[1] = offer.tiles[0];
  const double affordable = kLeastSaving * (kRunTime + total_time(0, offer.tiles[0]) + total_time(1, offer.tiles[1]));

  for (std::size_t kind = 0; kind < offer.tiles.size(); ++kind) {
    std::vector<int>& offered = offer.tiles[kind];
    const auto time_without = [&](int row) {
      std::vector<int> others = offered;
      std::erase(others, row);
      return total_time(kind, others);
    };
    while (offered.size() > 1) {
      const int least_missed = std::ranges::min(offered, {}, time_without);
      if (time_without(least_missed) - total_time(kind, offered) > affordable) break;
      std::erase(offered, least_missed);
    }
  }
  return offer;
}

/// `is_left` is 1 in the runs that need a tile.
std::vector<Tiling> tilings_from(const TileMenu::Offer& offer, const Gemm& gemm, Dim is_left) {
  const Sizes sizes(gemm);
  const Tiling typical = fastest(offer, sizes).tiling;
  if (sizes.is_static) return {typical};

  // Sizes that come with the inputs get a tile for typical ones, and one for each extreme that needs its own.
  std::vector<Tiling> tilings;
  const auto add = [&](Tiling tiling, const Dim& suits) {
    tiling.is_chosen = is_left * suits;
    if (suits != 0) tilings.push_back(tiling);
    is_left = is_left * (1 - suits);
  };
  const Tile& large = kTiles[kForManyRows].tile;
  if ((typical.tile != large || typical.parts > 1) && sizes.columns > large.quads() * 2) {
    const Dim groups = gemm.batches * floor_div(gemm.rows, large.rows()) * ceil_div(gemm.columns, large.quads() * 4);
    add({large}, is_less(kEnoughGroupsEachCore * std::llround(offer.cores), groups + 1));
  }
  add(typical, 1);
  return tilings;
}

}  // namespace

TileMenu::TileMenu(const Graph& graph, std::optional<Tile> trial)
    : large_(offer_for(graph, kLargeGpuCores)),
      small_(offer_for(graph, kSmallGpuCores)),
      trial_(trial),
      keeps_state_(graph.body.parameters.size() > graph.inputs.size()) {}

std::optional<Tile> TileMenu::tile_with_depthwise(const Gemm& gemm) const {
  const Sizes sizes(gemm);
  if (!sizes.is_static || simple_tile(gemm, sizes)) return std::nullopt;
  const auto time = [&](const TimedTile& timed) { return time_of(timed, 1, sizes, large_.cores); };
  const TimedTile best = std::ranges::min(kTilesWithDepthwise, {}, time);
  const double depthwise = kDepthwiseDispatchTime + sizes.rows * sizes.depth * kDepthwiseOutputTime;
  return time(best) < depthwise + fastest(large_, sizes).time ? std::optional(best.tile) : std::nullopt;
}

Dim TileMenu::takes_vector_kernel(const Gemm& gemm) const {
  const Sizes sizes(gemm);
  // Tokens come one at a time, and the pixels of an image do not.
  const bool may_be_few = !gemm.patches && (sizes.rows <= kTypicalExtent || keeps_state_);
  return may_be_few && simple_tile(gemm, sizes) != kPlain ? is_less(gemm.rows, kFewRows + 1) : 0;
}

std::vector<Tiling> TileMenu::tilings_for(const Gemm& gemm) const {
  const Sizes sizes(gemm);
  const Dim is_left = 1 - takes_vector_kernel(gemm);
  if (is_left == 0) return {};
  if (const std::optional<Tile> tile = trial_ ? trial_ : simple_tile(gemm, sizes))
    return {{.tile = *tile, .is_chosen = is_left}};
  std::vector<Tiling> tilings = tilings_from(large_, gemm, is_left);
  const Timed usual = fastest(large_, sizes);
  const double on_small = time_of(kTiles[usual.row], usual.tiling.parts, sizes, small_.cores);
  // A decoder's time goes into lone rows, which take no tile.
  if (keeps_state_ || on_small < kLeastLoss * fastest(small_, sizes).time) return tilings;
  for (Tiling& tiling : tilings) tiling.gpu = GpuSize::Large;
  for (Tiling tiling : tilings_from(small_, gemm, is_left)) {
    tiling.gpu = GpuSize::Small;
    tilings.push_back(tiling);
  }
  return tilings;
}

}  // namespace webkiln
