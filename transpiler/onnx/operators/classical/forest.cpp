#include "transpiler/onnx/operators/classical/forest.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "transpiler/builder/control.h"
#include "transpiler/builder/elementwise.h"

namespace webkiln {
namespace {

/// The outcomes of comparing a feature with a node's values, as bits.
enum Outcome : std::uint8_t { Below = 1, Among = 2, Above = 4, Missing = 8 };

/// Those that take the node's true branch. NaN is unequal to everything.
std::int64_t true_outcomes(const TreeNode& node) {
  constexpr std::array kByTest{Below | Among, +Below, Above | Among, +Above, +Among, Below | Above | Missing, +Among};
  return kByTest.at(static_cast<std::size_t>(node.test)) | (node.missing_is_true ? Missing : 0);
}

/// The most inner nodes on any path.
std::int64_t depth_of(const std::vector<TreeNode>& nodes) {
  Integers parents(nodes.size(), 0);
  for (const TreeNode& node : nodes) {
    for (const std::int64_t child : {node.false_place, node.true_place}) {
      if (child >= 0) ++parents[child];
    }
  }
  Integers level;
  for (std::int64_t node = 0; node < std::ssize(nodes); ++node) {
    if (parents[node] == 0) level.push_back(node);
  }
  std::int64_t depth = 0;
  for (; !level.empty(); ++depth) {
    Integers next;
    for (const std::int64_t node : level) {
      for (const std::int64_t child : {nodes[node].false_place, nodes[node].true_place}) {
        if (child >= 0 && --parents[child] == 0) next.push_back(child);
      }
    }
    level = std::move(next);
  }
  if (std::ranges::max(parents) > 0) refuse("the nodes form a cycle");
  return depth;
}

using Lookup = std::function<Expr(const Expr& position)>;

Lookup table(Builder& b, Tensor entries) {
  return [&b, source = b.constant(std::move(entries))](const Expr& position) {
    return b.load(source, std::vector{position});
  };
}
Lookup table(Builder& b, const Integers& entries) {
  return table(b, Tensor::of_integers(DType::Int32, {std::ssize(entries)}, entries));
}
Lookup table(Builder& b, DType type, const std::vector<double>& entries) {
  return table(b, Tensor::of_floats(type, {std::ssize(entries)}, entries));
}

/// The inner nodes, as the lists that a kernel reads.
struct NodeLists {
  Integers features;
  Integers outcomes;
  /// For each node, the false child and then the true one.
  Integers children;
  /// Node n compares with `values` from `starts[n]` up to `starts[n + 1]`.
  Integers starts{0};
  std::vector<double> values;
};

NodeLists lists_of(const std::vector<TreeNode>& nodes) {
  NodeLists lists;
  for (const TreeNode& node : nodes) {
    lists.features.push_back(node.feature);
    lists.outcomes.push_back(true_outcomes(node));
    lists.children.insert(lists.children.end(), {node.false_place, node.true_place});
    lists.values.insert(lists.values.end(), node.values.begin(), node.values.end());
    // An empty set holds only what nothing equals.
    if (node.values.empty()) lists.values.push_back(std::nan(""));
    lists.starts.push_back(std::ssize(lists.values));
  }
  return lists;
}

/// The place [rows, trees] of the leaf that each row reaches in each tree. All of them go down a level in each pass.
Value descend(Builder& b, Value x, const Forest& forest) {
  const Shape shape{b.shape(x)[0], std::ssize(forest.roots)};
  const Lookup roots = table(b, forest.roots);
  const Value tops = b.map(shape, [&](const Index& index) { return roots(index[1]); });
  if (forest.nodes.empty()) return tops;

  const NodeLists lists = lists_of(forest.nodes);
  for (const std::int64_t feature : {std::ranges::min(lists.features), std::ranges::max(lists.features)}) {
    if (feature < 0 || feature > INT32_MAX) refuse("there is no feature {}", feature);
    b.require(is_less(feature, b.shape(x)[1]), "there is no feature {}", {feature});
  }
  const Lookup features = table(b, lists.features);
  const Lookup outcomes = table(b, lists.outcomes);
  const Lookup children = table(b, lists.children);
  const Lookup starts = table(b, lists.starts);
  const Lookup values = table(b, b.type(x), lists.values);
  const auto child = [&](const Dim& row, const Expr& node) {
    const Expr feature = b.load(x, std::vector<Expr>{row, features(node)});
    const Expr matches =
        b.reduce_counted(Op::Add, std::ssize(lists.values), starts(node + 1) - starts(node),
                         [&](const Dim& i) { return cast(DType::Int32, equal(feature, values(starts(node) + i))); });
    const Expr compared = select(less(0, matches), +Among, select(less(feature, values(starts(node))), +Below, +Above));
    const Expr is_true = less(0, outcomes(node) & select(is_nan(feature), +Missing, compared));
    return children(node * 2 + cast(DType::Int32, is_true));
  };
  const LoopBody step_down = [&](const Dim& /*level*/, const std::vector<Value>& places) {
    return Pass{.carried = {b.map(shape, [&](const Index& index) {
                  const Expr place = b.load(places[0], index);
                  return branch(less(place, 0), place, child(index[0], place));
                })}};
  };
  return loop(b, depth_of(forest.nodes), {tops}, step_down).carried[0];
}

/// The leaves, as the lists that a kernel reads. Leaf n has the votes from `starts[n]` up to `starts[n + 1]`.
struct VoteLists {
  Integers starts{0};
  Integers targets;
  std::vector<double> weights;
};

VoteLists lists_of(const std::vector<std::vector<Vote>>& leaves, std::int64_t targets) {
  VoteLists lists;
  for (const std::vector<Vote>& leaf : leaves) {
    for (const Vote& vote : leaf) {
      if (vote.target < 0 || vote.target >= targets) refuse("a leaf names target {} of {}", vote.target, targets);
      lists.targets.push_back(vote.target);
      lists.weights.push_back(vote.weight);
    }
    lists.starts.push_back(std::ssize(lists.targets));
  }
  return lists;
}

}  // namespace

Value forest_scores(Builder& b, Value x, const Forest& forest, std::int64_t targets, Aggregate aggregate) {
  const VoteLists votes = lists_of(forest.leaves, targets);
  if (forest.roots.empty() || votes.weights.empty()) refuse("there must be a tree, and a leaf with a weight");
  const DType type = b.type(x);
  const Value places = descend(b, x, forest);
  const Lookup starts = table(b, votes.starts);
  const Lookup target_of = table(b, votes.targets);
  const Lookup weight_of = table(b, type, votes.weights);
  const Op combine = std::array{Op::Add, Op::Add, Op::Min, Op::Max}.at(static_cast<std::size_t>(aggregate));
  const Expr nothing = identity_of(combine, type);
  const Dim trees = std::ssize(forest.roots);
  return b.map({b.shape(x)[0], targets}, [&](const Index& index) {
    const Expr score = b.reduce(combine, {trees}, [&](const Index& tree) {
      const Expr leaf = -1 - b.load(places, Index{index[0], tree[0]});
      return b.reduce_counted(combine, std::ssize(votes.weights), starts(leaf + 1) - starts(leaf), [&](const Dim& i) {
        return select(equal(target_of(starts(leaf) + i), index[1]), weight_of(starts(leaf) + i), nothing);
      });
    });
    if (aggregate == Aggregate::Average) return score / cast(type, trees);
    return aggregate == Aggregate::Sum ? score : select(equal(score, nothing), 0.0, score);
  });
}

}  // namespace webkiln
