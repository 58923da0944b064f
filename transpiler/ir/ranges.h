#pragma once

#include <functional>
#include <map>

#include "transpiler/ir/graph.h"

// Bounds on the integers and flags that a graph computes. They say which run-time checks cannot fail.

namespace webkiln {

/// Inclusive. A bound past 2^53, where doubles stop being exact, is never tighter than its type's.
struct Range {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool lies_in(const Range& other) const { return low >= other.low && high <= other.high; }
};

/// Every value of the type. For a float that is all numbers.
Range range_of(DType type);
/// The values that `expr` can take, given those of what it loads. Floats are not followed.
Range range_of(const Expr& expr, const std::function<Range(Value)>& of_source);

/// The ranges of a graph's values. The graph must outlive this.
class ValueRanges {
 public:
  explicit ValueRanges(const Graph& graph);
  Range of(Value value);

 private:
  const Graph& graph_;
  std::map<Value, Range> known_;
};

}  // namespace webkiln
