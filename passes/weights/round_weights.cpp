#include "passes/weights/round_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace webkiln {
namespace {

/// Rounds to the nearest, but for the few values nearest a half that must go the other way to give `sum`, which is
/// their exact sum rounded up or down.
std::vector<double> round_to_sum(const std::vector<double>& exact, double sum) {
  std::vector<double> rounded(exact.size());
  std::ranges::transform(exact, rounded.begin(), [](double x) { return std::nearbyint(x); });
  const double missing = sum - std::accumulate(rounded.begin(), rounded.end(), 0.0);
  if (missing == 0) return rounded;
  const double direction = missing < 0 ? -1 : 1;
  std::vector<std::pair<double, std::size_t>> costs;
  costs.reserve(exact.size());
  for (std::size_t i = 0; i < exact.size(); ++i) costs.emplace_back(direction * (rounded[i] - exact[i]), i);
  const auto moved = costs.begin() + std::lround(std::fabs(missing));
  std::ranges::partial_sort(costs, moved);
  for (auto cost = costs.begin(); cost != moved; ++cost) rounded[cost->second] += direction;
  return rounded;
}

}  // namespace

std::vector<double> round_keeping_sums(const std::vector<double>& exact, std::size_t channels) {
  std::vector<double> sums(std::min(channels, exact.size()));
  for (std::size_t i = 0; i < exact.size(); ++i) sums[i % channels] += exact[i];
  sums = round_to_sum(sums, std::nearbyint(std::accumulate(sums.begin(), sums.end(), 0.0)));
  if (channels >= exact.size()) return sums;

  std::vector<double> rounded(exact.size());
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::vector<double> taps;
    for (std::size_t i = channel; i < exact.size(); i += channels) taps.push_back(exact[i]);
    taps = round_to_sum(taps, sums[channel]);
    for (std::size_t tap = 0; tap < taps.size(); ++tap) rounded[channel + tap * channels] = taps[tap];
  }
  return rounded;
}

}  // namespace webkiln
