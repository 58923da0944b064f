#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <random>

namespace webkiln {

/// The random choices of a mutator, which favour the values that readers get wrong.
class EdgeValues {
 public:
  explicit EdgeValues(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }

  template <typename Range>
  Range::value_type pick(const Range& range) {
    return range[below(range.size())];
  }

  /// Small, or at the edge of a type's range.
  std::int64_t integer() {
    if (!one_in(3)) return static_cast<std::int64_t>(below(12)) - 3;
    const std::uint64_t power = std::uint64_t{1} << pick(std::array{8, 16, 20, 31, 32, 40, 62, 63});
    return static_cast<std::int64_t>(pick(std::array{power, power - 1, 0 - power}));
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    return pick(std::array{0.0F, -1.0F, 0.5F, 1e-30F, 1e30F, Limits::infinity(), Limits::quiet_NaN()});
  }

 private:
  std::mt19937 random_;
};

}  // namespace webkiln
