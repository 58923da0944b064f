#include "codegen/occupancy.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <limits>
#include <random>

namespace webkiln {

TEST_CASE("the free runs are those of a table of every place at every step") {
  constexpr int kPlaces = 200;
  for (const int steps : {1, 2, 7, 16, 45}) {
    std::mt19937 random(steps);
    const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
    Occupancy occupancy(steps - 1);
    std::vector<std::vector<bool>> taken(kPlaces, std::vector<bool>(steps));
    for (int round = 0; round < 150; ++round) {
      const int first = below(steps);
      const int last = first + below(steps - first);
      std::vector<Occupancy::Run> expected;
      for (int place = 0; place < kPlaces; ++place) {
        if (std::count(taken[place].begin() + first, taken[place].begin() + last + 1, true) > 0) continue;
        if (expected.empty() || expected.back().second != place) expected.emplace_back(place, place);
        ++expected.back().second;
      }
      expected.back().second = std::numeric_limits<std::int64_t>::max();
      REQUIRE(occupancy.free_runs(first, last) == expected);

      const int begin = below(kPlaces - 10);
      const int end = begin + below(5);
      occupancy.take(first, last, {begin, end});
      for (int place = begin; place < end; ++place) std::fill_n(taken[place].begin() + first, last - first + 1, true);
    }
  }
}

}  // namespace webkiln
