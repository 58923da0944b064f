#include "cli/tolerance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

namespace webkiln {

namespace {

constexpr int kSingleBits = std::numeric_limits<float>::digits;
/// The share of an output's scale by which sums of float32 may differ when they are taken in another order.
constexpr double kSingleShare = 1e-4;

int significant_bits(DType type) {
  if (type == DType::Float16) return 11;
  return type == DType::BFloat16 ? 8 : kSingleBits;
}

/// Sorted, without repeats. A mask, such as -1e4 or -3e38, says nothing about the size of the values beside it.
std::vector<double> distinct_magnitudes(const Tensor& tensor) {
  constexpr double kMasksBelow = -1000;
  std::vector<double> magnitudes;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const double value = tensor.float_at(i);
    if (std::isfinite(value) && value >= kMasksBelow) magnitudes.push_back(std::abs(value));
  }
  std::ranges::sort(magnitudes);
  magnitudes.erase(std::unique(magnitudes.begin(), magnitudes.end()), magnitudes.end());
  return magnitudes;
}

/// As near to 1 as the median and the largest allow. The largest alone would let a detector's coordinates hide errors
/// in its scores, and the median alone would hold the quiet parts of a spectrum to more digits than they have.
double scale_of(const std::vector<double>& magnitudes) {
  if (magnitudes.empty()) return 0;
  return std::clamp(1.0, magnitudes[(magnitudes.size() - 1) / 2], magnitudes.back());
}

/// The largest power of two that divides every value. It is infinite if they are all zero.
double spacing_of(const std::vector<double>& magnitudes) {
  constexpr int kDigits = std::numeric_limits<double>::digits;
  double spacing = std::numeric_limits<double>::infinity();
  for (const double magnitude : magnitudes) {
    if (magnitude == 0) continue;
    int exponent = 0;
    const auto digits = static_cast<std::uint64_t>(std::ldexp(std::frexp(magnitude, &exponent), kDigits));
    spacing = std::min(spacing, std::ldexp(1.0, exponent - kDigits + std::countr_zero(digits)));
  }
  return spacing;
}

/// Whether each row along the last axis is a set of probabilities.
bool holds_probabilities(const Tensor& tensor) {
  constexpr double kSlack = 1e-3;
  if (tensor.shape().empty()) return false;
  double sum = 0;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (!(tensor.float_at(i) >= 0)) return false;
    sum += tensor.float_at(i);
    if ((i + 1) % tensor.shape().back() == 0 && std::abs(std::exchange(sum, 0) - 1) > kSlack) return false;
  }
  return true;
}

}  // namespace

Tolerance tolerance_for(const Tensor& expected, const ToleranceArguments& chosen, int float_bits) {
  if (chosen.absolute || !is_float(expected.dtype())) {
    return {.relative = chosen.relative, .absolute = chosen.absolute.value_or(0)};
  }
  // The reference rounds a narrow model's values after each node, and a bundle does not.
  constexpr double kNarrowRoundings = 20;
  const int bits = std::min(float_bits, significant_bits(expected.dtype()));
  const double share = bits < kSingleBits ? std::ldexp(kNarrowRoundings, -bits) : kSingleShare;

  const std::vector<double> magnitudes = distinct_magnitudes(expected);
  double rounded = share * scale_of(magnitudes);

  // A confident classifier shows a fault only in its small probabilities, whose errors are in proportion to them.
  constexpr double kNearOne = 2.0 * std::numeric_limits<float>::epsilon();
  if (bits == kSingleBits && holds_probabilities(expected)) rounded = std::min(rounded, kNearOne);

  // Small values that are left when larger ones cancel keep the spacing of those, and their errors. ONNX Runtime's
  // sigmoid of -15 is such a value, and so is an output of zeros.
  constexpr double kSpacings = 8;
  const double cancelled = std::min(kSpacings * spacing_of(magnitudes), kSingleShare);

  // A GPU may flush anything smaller to zero.
  constexpr double kLeastNormal = std::numeric_limits<float>::min();
  return {.relative = chosen.relative, .absolute = std::max({rounded, cancelled, kLeastNormal})};
}

}  // namespace webkiln
