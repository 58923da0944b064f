#pragma once

#include <array>
#include <optional>
#include <vector>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// How a workgroup covers its part of a matrix product. A quad is four neighbours in a row.
struct Tile {
  int across = 1;  ///< Threads along the columns.
  int down = 1;    ///< Threads along the rows: one, or an even number.
  int slices = 1;  ///< Threads along the depth.
  int thread_rows = 1;
  int thread_quads = 1;
  /// The quads of depth that pass through workgroup memory at a time, or zero if threads read for themselves.
  int stage = 0;
  /// The quads of depth that each thread multiplies in one pass of its innermost loop.
  int unrolled = 1;

  [[nodiscard]] int threads() const { return across * down * slices; }
  [[nodiscard]] int rows() const { return down * thread_rows; }
  [[nodiscard]] int quads() const { return across * thread_quads; }
  bool operator==(const Tile&) const = default;
};

struct Tiling {
  Tile tile;
  /// Workgroups along the depth. If there are several, a second dispatch adds up their sums.
  int parts = 1;
  Dim is_chosen = 1;  ///< 1 or 0.
};

/// The tiles that save a model enough time to be worth compiling a shader for.
class TileMenu {
 public:
  explicit TileMenu(const Graph& graph);

  /// 1 in the runs where the Gemm has so few rows that it takes no tile, but the shader in vector_kernel.h.
  [[nodiscard]] Dim takes_vector_kernel(const Gemm& gemm) const;

  /// The ways to compile a Gemm for the other runs. In each of those, exactly one is chosen.
  [[nodiscard]] std::vector<Tiling> tilings_for(const Gemm& gemm) const;

  /// The tile in which to compute a Gemm and the 3 x 3 Depthwise before it, if that is faster than two dispatches.
  [[nodiscard]] std::optional<Tile> tile_with_depthwise(const Gemm& gemm) const;

 private:
  /// Rows of the table of tiles: for plain products, and for convolutions, whose shaders differ anyway.
  std::array<std::vector<int>, 2> offered_;
  bool keeps_state_;
};

}  // namespace webkiln
