#pragma once

#include <optional>

#include "transpiler/builder/builder.h"

// Picking elements by their values. Positions are Int32.

namespace webkiln {

struct TopK {
  Value values;
  Value positions;
};

/// The `k` largest or smallest along `axis`, in that order.
TopK top_k(Builder& b, Value source, int axis, const Dim& k, bool largest = true);

/// [rank, count]: a column for each element that is not zero.
Value non_zero_positions(Builder& b, Value source);

/// Each limit holds one number. One that is left out or empty is 0, or for the scores no limit.
struct Suppression {
  /// For each class.
  std::optional<Value> most_boxes;
  std::optional<Value> most_overlap;
  std::optional<Value> least_score;
  /// Whether a box is its centre and size, rather than two corners.
  bool centered = false;
};

/// Non-maximum suppression of `boxes` [batch, n, 4] by `scores` [batch, classes, n]. Gives a row (batch, class, box)
/// for each box that is kept.
Value suppress_boxes(Builder& b, Value boxes, Value scores, const Suppression& rule);

}  // namespace webkiln
