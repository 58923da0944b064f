#include "compiler/tasks/transcribe/log_mel.h"

#include <numbers>

#include "transpiler/builder/fourier.h"
#include "transpiler/builder/products.h"

namespace webkiln {
namespace {

constexpr double kSampleRate = 16000;

Expr real(const Expr& value) { return cast(DType::Float32, value); }

/// [bins, bands]: triangles of equal area on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above.
Value mel_filters(Builder& b, const Dim& bins, std::int64_t bands) {
  constexpr double kKneeHertz = 1000;
  constexpr double kKneeMels = 15;
  // 27 mels multiply a frequency by 6.4.
  const Expr growth = log(real(6.4)) / 27.0;
  const Expr top = kKneeMels + log(real(kSampleRate / 2 / kKneeHertz)) / growth;
  const Value edges = b.map({bands + 2}, [&](const Index& at) {
    const Expr mels = top * real(at[0]) / real(bands + 1);
    return kKneeHertz * select(less(mels, kKneeMels), mels / kKneeMels, exp((mels - kKneeMels) * growth));
  });
  return b.map({bins, bands}, [&](const Index& at) {
    const auto edge = [&](int offset) { return b.load(edges, Index{at[1] + offset}); };
    const Expr hertz = real(at[0]) * (kSampleRate / kFrameSamples);
    const Expr height = min((hertz - edge(0)) / (edge(1) - edge(0)), (edge(2) - hertz) / (edge(2) - edge(1)));
    return max(height, 0.0) * 2.0 / (edge(2) - edge(0));
  });
}

}  // namespace

Value mel_levels(Builder& b, Value samples, std::int64_t bands) {
  constexpr double kLeastPower = 1e-10;
  const Dim length = b.shape(samples)[0];
  b.require(is_less(kFrameSamples - 1, length), "a frame takes {} samples, not {}", {kFrameSamples, length});
  const Dim count = floor_div(length - kFrameSamples, kHopSamples) + 1;
  const Value hann = b.map({kFrameSamples}, [](const Index& at) {
    return 0.5 - 0.5 * cos(real(at[0]) * (2 * std::numbers::pi / kFrameSamples));
  });
  const Value frames = b.map({count, kFrameSamples, 1}, [&](const Index& at) {
    return b.load(samples, Index{at[0] * kHopSamples + at[1]}) * b.load(hann, Index{at[1]});
  });
  const Value spectra = fourier_transform(b, frames, {.length = kFrameSamples, .onesided = true});
  const Dim bins = b.shape(spectra)[1];
  const Value power = b.map({count, bins}, [&](const Index& at) {
    const auto part = [&](int which) { return b.load(spectra, Index{at[0], at[1], which}); };
    return part(0) * part(0) + part(1) * part(1);
  });
  const Value mels = matmul(b, power, mel_filters(b, bins, bands));
  return b.map({count, bands},
               [&](const Index& at) { return log(max(b.load(mels, at), kLeastPower)) * std::numbers::log10e; });
}

Value scaled_levels(Builder& b, Value levels, Value loudest, std::int64_t frames) {
  const Shape shape = b.shape(levels);
  return b.map({1, shape[1], frames}, [&](const Index& at) {
    const Expr level = max(b.load(levels, Index{at[2], at[1]}), b.load(loudest, Index{0}) - 8.0);
    return branch(less(at[2], shape[0]), (level + 4.0) / 4.0, 0.0);
  });
}

}  // namespace webkiln
