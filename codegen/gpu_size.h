#pragma once

#include <cstdint>

namespace webkiln {

/// The GPUs that run a dispatch. Those for a small one follow those that they replace, and compute the same.
enum class GpuSize : std::uint8_t { Any, Large, Small };

inline constexpr double kLargeGpuCores = 132;
inline constexpr double kSmallGpuCores = 16;

}  // namespace webkiln
