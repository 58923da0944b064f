#pragma once

#include <cstdint>

// Hashes only speed up the intern tables. Nothing is equal, or ordered, by one.

namespace webkiln {

/// Folds `value` into `seed`.
inline std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  return ((seed ^ (seed >> 29U)) + value) * 0x9E3779B97F4A7C15U;
}

/// Spreads what `mix` has folded over all the bits. It has a source file to itself, so that a test program can link
/// another in its place and make every hash collide.
std::uint32_t finish_hash(std::uint64_t folded);

}  // namespace webkiln
