#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codegen/gpu_size.h"
#include "codegen/webgpu/tile.h"
#include "transpiler/ir/graph.h"

namespace webkiln {

struct Tiling {
  Tile tile;
  /// Workgroups along the depth. If there are several, a second dispatch adds up their sums.
  int parts = 1;
  Dim is_chosen = 1;  ///< 1 or 0.
  GpuSize gpu = GpuSize::Any;
};

/// The tiles that save a model enough time to be worth compiling a shader for.
class TileMenu {
 public:
  /// For a GPU of so many cores, rows of the table of tiles: for plain products, and for convolutions, whose shaders
  /// differ anyway.
  struct Offer {
    double cores;
    std::array<std::vector<int>, 2> tiles;
  };

  /// With a `trial`, for scripts/tune-tiles, that is the only tile.
  TileMenu(const Graph& graph, std::optional<Tile> trial);

  /// 1 in the runs where the Gemm has so few rows that it takes no tile, but the shader in vector_kernel.h.
  [[nodiscard]] Dim takes_vector_kernel(const Gemm& gemm) const;

  /// The ways to compile a Gemm for the other runs. In each of those, exactly one is chosen for each size of GPU.
  [[nodiscard]] std::vector<Tiling> tilings_for(const Gemm& gemm) const;

  /// The tile in which to compute a Gemm and the 3 x 3 Depthwise before it, if that is faster than two dispatches.
  [[nodiscard]] std::optional<Tile> tile_with_depthwise(const Gemm& gemm) const;

 private:
  Offer large_;
  Offer small_;
  std::optional<Tile> trial_;
  bool keeps_state_;
};

}  // namespace webkiln
