// The sizes that the library's loops and the compiler, which counts their units, share.
#pragma once

namespace cpu {

/// Generated code works in vectors of kLanes, and of kWideLanes where that pays, whatever the registers hold.
inline constexpr int kLanes = 4;
inline constexpr int kWideLanes = 16;

/// The columns of one panel of packed weights.
inline constexpr int kPanelWidth = 8;
/// Ten sums, two weights and one broadcast leave x86's sixteen registers a spare for plain SIMD's product, and cover
/// the latency of two multiply-add units.
inline constexpr int kTileRows = 5;
/// The longest piece of a panel that is multiplied at once: 16 KiB, half of a small first-level cache.
inline constexpr int kMostDepth = 512;
/// Up to this many rows, a panel is multiplied whole.
inline constexpr int kMostStreamingRows = 30;
/// The columns of a lone row that are summed together.
inline constexpr int kRowColumns = 32;
/// A row that is compacted takes at most this many floats for each element.
inline constexpr int kFloatsPerCompacted = 3;
/// A patch is gathered this many floats at a time, and so may be overrun by nearly as many. A first layer's window rows
/// are 9 or 21 floats, so this leaves no loop to speak of.
inline constexpr int kGatheredAtOnce = 12;

/// V8 takes two more registers for an integer dot product, so its tile is shorter.
inline constexpr int kIntegerTileRows = 4;
/// The steps of k that an integer dot product takes at once.
inline constexpr int kIntegerGroup = 4;
/// The words of a staged tile that come before its numbers.
inline constexpr int kIntegerTileHeader = 12;
/// The columns of two of the widest registers.
inline constexpr int kMostStripColumns = 32;

/// The rows that share each weight of a pruned product: eight vectors of sums.
inline constexpr int kPrunedTileRows = 32;
/// The columns whose sums are transposed back together.
inline constexpr int kPrunedStrip = 32;

/// Output channels that are multiplied and transformed back together.
inline constexpr int kWinogradStrip = 32;
/// Keeps the rows of transformed input off each other's cache sets.
inline constexpr int kWinogradSkew = 16;

inline constexpr int kTallestWindow = 32;

/// Queries whose scores are held at once.
inline constexpr int kQueryBlock = 20;
/// For up to this many queries, as when decoding, packing keys and values would cost more than using them.
inline constexpr int kMostUnpackedQueries = 2;

}  // namespace cpu
