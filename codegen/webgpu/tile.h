#pragma once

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

}  // namespace webkiln
