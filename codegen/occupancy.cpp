#include "codegen/occupancy.h"

#include <algorithm>
#include <limits>

namespace webkiln {

namespace {

void add_run(std::vector<Occupancy::Run>& runs, Occupancy::Run run) {
  const auto begin = std::ranges::lower_bound(runs, run.first, {}, &Occupancy::Run::second);
  auto end = begin;
  for (; end != runs.end() && end->first <= run.second; ++end) {
    run = {std::min(run.first, end->first), std::max(run.second, end->second)};
  }
  runs.insert(runs.erase(begin, end), run);
}

}  // namespace

std::vector<std::size_t> Occupancy::spans_that_make_up(int first, int last) const {
  std::vector<std::size_t> spans;
  for (std::size_t low = leaves_ + first, high = leaves_ + last + 1; low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) spans.push_back(low++);
    if (high % 2 == 1) spans.push_back(--high);
  }
  return spans;
}

void Occupancy::take(int first, int last, Run places) {
  if (places.first == places.second) return;
  for (const std::size_t span : spans_that_make_up(first, last)) add_run(spans_[span].throughout, places);
  for (std::size_t span = leaves_ + first; span > 0; span /= 2) add_run(spans_[span].starting, places);
}

std::vector<Occupancy::Run> Occupancy::free_runs(int first, int last) const {
  // Whatever overlaps these steps either is there at the first of them, or starts at one of them.
  std::vector<Run> taken;
  const auto note = [&](const std::vector<Run>& runs) {
    const auto added = taken.insert(taken.end(), runs.begin(), runs.end());
    std::inplace_merge(taken.begin(), added, taken.end());
  };
  for (std::size_t span = leaves_ + first; span > 0; span /= 2) note(spans_[span].throughout);
  for (const std::size_t span : spans_that_make_up(first, last)) note(spans_[span].starting);

  std::vector<Run> runs;
  std::int64_t top = 0;
  for (const auto& [begin, end] : taken) {
    if (begin > top) runs.emplace_back(top, begin);
    top = std::max(top, end);
  }
  runs.emplace_back(top, std::numeric_limits<std::int64_t>::max());
  return runs;
}

}  // namespace webkiln
