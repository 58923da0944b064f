#include "transpiler/tflite/operators/hard_swish.h"

#include <algorithm>
#include <cmath>

#include "transpiler/import/refuse.h"

namespace webkiln::tflite {
namespace {

constexpr int kFractionBits = 15;
constexpr int kOne = 1 << kFractionBits;

/// fraction / kOne * 2 ^ exponent.
struct Factor {
  explicit Factor(float value) {
    fraction = std::min<std::int64_t>(std::llround(std::frexp(value, &exponent) * kOne), kOne - 1);
  }

  /// Times the fraction alone, rounded half up.
  [[nodiscard]] Expr times(const Expr& x) const { return (x * fraction + kOne / 2) >> kFractionBits; }

  std::int64_t fraction = 0;
  int exponent = 0;
};

Expr saturated(const Expr& x) { return clamp(x, -kOne, kOne - 1); }

/// Rounds half away from zero.
Expr halved(const Expr& x, int times) { return times == 0 ? x : (x + (x >> 31) + (1 << (times - 1))) >> times; }

}  // namespace

Expr hard_swish_of_steps(const Expr& steps, float input_scale, float output_scale) {
  constexpr int kHeadroom = 128;
  const float fine_scale = input_scale / kHeadroom;
  const float to_output = fine_scale / output_scale;
  const float to_ramp = fine_scale / (3.0F / kOne);
  if (!(to_output > 0x1p-24F && to_output < 1 && to_ramp > 0x1p-24F && to_ramp < 0x1p15F)) {
    refuse("the scales {} and {} of its input and output are too far apart", input_scale, output_scale);
  }
  const Factor output(to_output);
  const Factor slope(to_ramp);
  const Expr fine = cast(DType::Int32, steps) * kHeadroom;
  // From -1 at an input of -3, to 1 at 3.
  const Expr ramp = slope.exponent > 0 ? saturated(slope.times(saturated(fine * (1 << (slope.exponent - 1)))) * 2)
                                       : halved(slope.times(fine), -slope.exponent);
  const Expr product = ((ramp + kOne) >> 1) * output.times(fine);
  const Expr truncated = (product + ((product >> 31) & (kOne - 1))) >> kFractionBits;
  return cast(DType::Float32, halved(truncated, -output.exponent));
}

}  // namespace webkiln::tflite
