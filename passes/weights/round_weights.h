#pragma once

#include <cstddef>
#include <vector>

namespace webkiln {

/// Rounds one output's weights, each up or down, so that their sum moves by at most a half, and the sum of each
/// channel's taps by less than one. Weight `i` belongs to channel `i % channels`.
///
/// Inputs after a ReLU share a positive mean, and neighbouring pixels of a channel are much alike. Both multiply a
/// drift in those sums, which plain rounding lets grow with the root of their length.
std::vector<double> round_keeping_sums(const std::vector<double>& exact, std::size_t channels);

}  // namespace webkiln
