#pragma once

#include <algorithm>
#include <string>

#include "codegen/artifacts.h"
#include "codegen/webgpu/tile.h"

namespace webkiln {

/// WebGPU's default 16 KiB of workgroup memory.
inline constexpr int kWorkgroupQuads = 1024;

/// A tile's use of workgroup memory, in quads. It is kept small: it limits how many groups run at once, and
/// SwiftShader's compile time grows with it.
struct Staging {
  Staging(const Tile& tile, Precision precision) : is_half(precision == Precision::Half && tile.stage > 0) {
    const int one_sum_each = tile.slices > 1 ? tile.threads() : 0;
    const int room = kWorkgroupQuads - (is_half ? one_sum_each : 0) - tile.stage * 4 * tile.quads();
    // An odd pitch spreads the rows over the banks of workgroup memory.
    pitch = tile.stage + (tile.stage > 0 && tile.rows() * (tile.stage + 1) <= room ? 1 : 0);
    operands = tile.rows() * pitch + tile.stage * 4 * tile.quads();
    sums = is_half ? one_sum_each : std::max(operands, one_sum_each);
  }

  /// Operands of another type than the sums cannot share their memory.
  [[nodiscard]] std::string sums_name() const { return is_half ? "meeting" : "staged"; }
  [[nodiscard]] int quads() const { return sums + (is_half ? operands : 0); }

  bool is_half;
  int pitch = 0;
  int operands = 0;
  int sums = 0;
};

}  // namespace webkiln
