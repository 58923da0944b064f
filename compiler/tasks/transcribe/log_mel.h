#pragma once

#include <cstdint>

#include "transpiler/builder/builder.h"

// Whisper's spectrogram of sound at 16 kHz, in two steps, since the second needs the whole recording's loudest level.

namespace webkiln {

/// The samples in a frame, and those from one frame's start to the next.
inline constexpr std::int64_t kFrameSamples = 400;
inline constexpr std::int64_t kHopSamples = 160;

/// [frames, bands]: the decimal logarithm of each band's power, for as many whole frames as `samples` holds.
Value mel_levels(Builder& b, Value samples, std::int64_t bands);

/// [1, bands, frames]: the levels, raised to within 80 dB of `loudest` [1] and scaled, with zeros after their end.
Value scaled_levels(Builder& b, Value levels, Value loudest, std::int64_t frames);

}  // namespace webkiln
