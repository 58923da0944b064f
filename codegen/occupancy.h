#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace webkiln {

/// Which places, such as bytes of an arena, are taken at which steps. A wide graph has thousands of buffers alive at
/// once, so it answers with runs of neighbouring places, and does not visit each buffer.
class Occupancy {
 public:
  /// From `first` up to but without `second`.
  using Run = std::pair<std::int64_t, std::int64_t>;

  /// Steps are numbered from 0 to `last_step`.
  explicit Occupancy(int last_step) : leaves_(last_step + 1), spans_(2 * leaves_) {}

  /// Takes the places from the step `first` to the step `last`, both included.
  void take(int first, int last, Run places);
  /// The places that are free all that while, in order. The last run has no end.
  [[nodiscard]] std::vector<Run> free_runs(int first, int last) const;

 private:
  /// A node of a segment tree over the steps. Both lists are sorted, and their runs do not touch.
  struct Span {
    std::vector<Run> throughout;
    /// What is taken from one of the span's steps on.
    std::vector<Run> starting;
  };

  [[nodiscard]] std::vector<std::size_t> spans_that_make_up(int first, int last) const;

  std::size_t leaves_;
  std::vector<Span> spans_;
};

}  // namespace webkiln
