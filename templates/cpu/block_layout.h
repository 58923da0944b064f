// The sizes and the scratch memory of a BlockGemm, which the library and the compiler share.
#pragma once

#include "scratch.h"

namespace cpu {

/// The steps of k whose inputs share a scale.
inline constexpr int kRunLength = 32;
/// The most words that a rounded run takes: 16-bit numbers, a scale and a sum.
inline constexpr int kStagedRun = kRunLength / 2 + 2;
inline constexpr int kBlockTileRows = 4;
/// The panels that a lone row is multiplied by at once.
inline constexpr int kBlockRowPanels = 2;

namespace scratch_layout {

/// Zero points and scales for each panel in use, one panel's codes as 16-bit numbers, and a block's rounded rows.
template <typename Number>
struct BlockGemm {
  constexpr BlockGemm(const Number& row_count, const Number& depth)
      : runs(groups_of(depth, kRunLength)),
        parts(runs * (kBlockRowPanels * 2 * kPanelWidth)),
        rows(parts + runs * (kRunLength / 2 * kPanelWidth)),
        size(rows + row_count * runs * kStagedRun) {}
  Number runs, parts, rows, size;
};

}  // namespace scratch_layout
}  // namespace cpu
