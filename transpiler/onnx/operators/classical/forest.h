#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/import/call.h"

namespace webkiln {

/// What sends a feature down a node's true branch, numbered as in TreeEnsemble's `nodes_modes`.
enum class NodeTest : std::uint8_t { AtMost, Less, AtLeast, Greater, Equal, Unequal, Member };
/// How the trees' votes for one target combine, numbered as in TreeEnsemble's `aggregate_function`.
enum class Aggregate : std::uint8_t { Average, Sum, Smallest, Largest };

/// A place in a forest is the number of an inner node, or this for a leaf.
constexpr std::int64_t place_of_leaf(std::int64_t leaf) { return -1 - leaf; }

struct TreeNode {
  std::int64_t feature = 0;
  NodeTest test = NodeTest::AtMost;
  /// The threshold, or the members of the set.
  std::vector<double> values;
  bool missing_is_true = false;
  std::int64_t false_place = 0;
  std::int64_t true_place = 0;
};

struct Vote {
  std::int64_t target = 0;
  double weight = 0;
};

/// Decision trees, whichever operator stated them. Every place must exist.
struct Forest {
  std::vector<TreeNode> nodes;
  std::vector<std::vector<Vote>> leaves;
  /// A place for each tree.
  Integers roots;
};

/// The scores [rows, targets] of the floats `x` [rows, features]. A target without a vote scores zero.
Value forest_scores(Builder& b, Value x, const Forest& forest, std::int64_t targets, Aggregate aggregate);

}  // namespace webkiln
