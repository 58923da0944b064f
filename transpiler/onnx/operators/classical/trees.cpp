#include <algorithm>
#include <array>
#include <cmath>

#include "transpiler/builder/elementwise.h"
#include "transpiler/import/arguments.h"
#include "transpiler/onnx/operators/classical/classical.h"
#include "transpiler/onnx/operators/classical/forest.h"
#include "transpiler/onnx/operators/families.h"

namespace webkiln {
namespace {

template <typename List>
List with_length(List list, std::string_view attribute, std::size_t count) {
  if (list.size() != count) refuse("{} has {} entries, but must have {}", attribute, list.size(), count);
  return list;
}

/// Zeros if it is left out.
Integers integer_list(const Call& call, std::string_view attribute, std::size_t count) {
  return with_length(call.integers(attribute, Integers(count, 0)), attribute, count);
}

std::vector<double> elements_in(const Tensor& tensor) {
  std::vector<double> elements(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i) elements[i] = tensor.float_at(i);
  return elements;
}

/// The forest of a TreeEnsemble, which lists its inner nodes and its leaves apart.
Forest read_numbered_forest(const Call& call) {
  Forest forest{.roots = call.integers("tree_roots")};
  const std::vector<double> weights = elements_in(call.tensor("leaf_weights"));
  const Integers targets = with_length(call.integers("leaf_targetids"), "leaf_targetids", weights.size());
  for (std::size_t leaf = 0; leaf < weights.size(); ++leaf) forest.leaves.push_back({{targets[leaf], weights[leaf]}});

  const Integers features = call.integers("nodes_featureids");
  const std::int64_t count = std::ssize(features);
  const auto place_of = [&](std::int64_t number, bool is_leaf) {
    if (number < 0 || number >= (is_leaf ? std::ssize(weights) : count)) {
      refuse("there is no {} {}", is_leaf ? "leaf" : "node", number);
    }
    return is_leaf ? place_of_leaf(number) : number;
  };
  for (const std::int64_t root : forest.roots) place_of(root, false);
  const Tensor& modes = call.tensor("nodes_modes");
  const std::vector<double> splits = with_length(elements_in(call.tensor("nodes_splits")), "nodes_splits", count);
  if (modes.size() != count) refuse("each node needs a mode");
  const auto list = [&](std::string_view attribute) { return integer_list(call, attribute, count); };
  const std::array children{list("nodes_falsenodeids"), list("nodes_truenodeids")};
  const std::array are_leaves{list("nodes_falseleafs"), list("nodes_trueleafs")};
  const Integers takes_missing = list("nodes_missing_value_tracks_true");
  // Only a node that tests membership reads them.
  call.ignore({"membership_values"});
  std::int64_t member = 0;
  for (std::int64_t n = 0; n < count; ++n) {
    const std::int64_t mode = modes.integer_at(n);
    if (mode < 0 || mode > static_cast<int>(NodeTest::Member)) refuse("the node mode {} is unknown", mode);
    TreeNode node{.feature = features[n],
                  .test = static_cast<NodeTest>(mode),
                  .missing_is_true = takes_missing[n] != 0,
                  .false_place = place_of(children[0][n], are_leaves[0][n] != 0),
                  .true_place = place_of(children[1][n], are_leaves[1][n] != 0)};
    if (node.test == NodeTest::Member) {
      const Tensor& members = call.tensor("membership_values");
      for (; member < members.size() && !std::isnan(members.float_at(member)); ++member) {
        node.values.push_back(members.float_at(member));
      }
      ++member;
    } else {
      node.values = {splits[n]};
    }
    forest.nodes.push_back(std::move(node));
  }
  return forest;
}

Results lower_tree_ensemble(Builder& b, const Call& call) {
  constexpr std::array kTransforms{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
  const Value x = ranked_input(b, call, 0, 2);
  if (!is_float(b.type(x)) || compute_type(call.tensor("leaf_weights").dtype()) != b.type(x)) {
    refuse("the input and the weights must be of one float type");
  }
  const std::int64_t aggregate = call.integer("aggregate_function", static_cast<int>(Aggregate::Sum));
  if (aggregate < 0 || aggregate > static_cast<int>(Aggregate::Largest)) {
    refuse("aggregate_function {} is unknown", aggregate);
  }
  const std::int64_t transform = call.integer("post_transform", 0);
  if (transform < 0 || transform >= std::ssize(kTransforms)) refuse("post_transform {} is unknown", transform);
  const Value scores =
      forest_scores(b, x, read_numbered_forest(call), call.integer("n_targets"), static_cast<Aggregate>(aggregate));
  return transformed_scores(b, scores, kTransforms.at(transform));
}

/// A list of floats, which may be given as a tensor to keep more digits.
std::vector<double> real_list(const Call& call, const std::string& attribute) {
  const std::string precise = attribute + "_as_tensor";
  return call.has(precise) ? elements_in(call.tensor(precise)) : call.reals(attribute);
}

NodeTest test_named(std::string_view mode) {
  constexpr std::array kModes{"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"};
  const std::int64_t test = std::ranges::find(kModes, mode) - kModes.begin();
  if (test == std::ssize(kModes)) refuse("the node mode {} is unknown", mode);
  return static_cast<NodeTest>(test);
}

/// The forest of the older operators, which name a node or a leaf by its tree and an id, and list a tree's root first.
/// The attributes that hold the votes start with `prefix`.
Forest read_named_forest(const Call& call, const std::string& prefix) {
  const std::vector<std::string> modes = call.strings("nodes_modes");
  const auto list = [&](std::string_view attribute) { return integer_list(call, attribute, modes.size()); };
  const Integers trees = list("nodes_treeids");
  const Integers ids = list("nodes_nodeids");
  Forest forest;
  std::map<std::int64_t, std::map<std::int64_t, std::int64_t>> places;
  std::vector<std::size_t> inner;
  for (std::size_t n = 0; n < modes.size(); ++n) {
    const bool is_leaf = modes[n] == "LEAF";
    const std::int64_t place = is_leaf ? place_of_leaf(std::ssize(forest.leaves)) : std::ssize(inner);
    if (!places.contains(trees[n])) forest.roots.push_back(place);
    if (!places[trees[n]].emplace(ids[n], place).second) refuse("tree {} has two nodes {}", trees[n], ids[n]);
    if (is_leaf) {
      forest.leaves.emplace_back();
    } else {
      inner.push_back(n);
    }
  }
  const auto place_of = [&](std::int64_t tree, std::int64_t id) {
    if (!places[tree].contains(id)) refuse("tree {} has no node {}", tree, id);
    return places[tree][id];
  };

  const Integers features = list("nodes_featureids");
  const std::array children{list("nodes_falsenodeids"), list("nodes_truenodeids")};
  const Integers takes_missing = list("nodes_missing_value_tracks_true");
  const std::vector<double> splits = with_length(real_list(call, "nodes_values"), "nodes_values", modes.size());
  for (const std::size_t n : inner) {
    forest.nodes.push_back({.feature = features[n],
                            .test = test_named(modes[n]),
                            .values = {splits[n]},
                            .missing_is_true = takes_missing[n] != 0,
                            .false_place = place_of(trees[n], children[0][n]),
                            .true_place = place_of(trees[n], children[1][n])});
  }

  const std::vector<double> weights = real_list(call, prefix + "_weights");
  const Integers voting_trees = integer_list(call, prefix + "_treeids", weights.size());
  const Integers voting_ids = integer_list(call, prefix + "_nodeids", weights.size());
  const Integers targets = integer_list(call, prefix + "_ids", weights.size());
  for (std::size_t n = 0; n < weights.size(); ++n) {
    // Old converters also give weights to inner nodes, where no row ends.
    const std::int64_t place = place_of(voting_trees[n], voting_ids[n]);
    if (place < 0) forest.leaves[-1 - place].push_back({targets[n], weights[n]});
  }
  return forest;
}

Value scores_with_base(Builder& b, const Call& call, const Forest& forest, std::int64_t targets, Aggregate aggregate) {
  const Value x = feature_rows(b, call, call.input_type(0) == DType::Float64 ? DType::Float64 : DType::Float32);
  const Value scores = forest_scores(b, x, forest, targets, aggregate);
  return plus_column_values(b, scores, real_list(call, "base_values"), "base_values");
}

Results lower_tree_regressor(Builder& b, const Call& call) {
  const std::map<std::string, Aggregate> aggregates{{"SUM", Aggregate::Sum},
                                                    {"AVERAGE", Aggregate::Average},
                                                    {"MIN", Aggregate::Smallest},
                                                    {"MAX", Aggregate::Largest}};
  const Aggregate aggregate = aggregates.at(call.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"}));
  const Value scores =
      scores_with_base(b, call, read_named_forest(call, "target"), call.integer("n_targets"), aggregate);
  return convert(b, transformed_scores(b, scores, call.string("post_transform", "NONE")), DType::Float32);
}

/// The votes are probabilities if no weight is negative and no transform follows, and otherwise margins.
bool gives_probabilities(const Call& call, const Forest& forest) {
  const auto has_negative = [](const std::vector<Vote>& leaf) {
    return std::ranges::any_of(leaf, [](const Vote& vote) { return vote.weight < 0; });
  };
  return call.string("post_transform", "NONE") == "NONE" && std::ranges::none_of(forest.leaves, has_negative);
}

/// Both scores of two classes from trees that vote for the second alone, whichever they name.
Value binary_scores(Builder& b, const Call& call, Forest forest) {
  const bool is_probability = gives_probabilities(call, forest);
  for (std::vector<Vote>& leaf : forest.leaves) {
    for (Vote& vote : leaf) vote.target = 0;
  }
  const Value second = scores_with_base(b, call, forest, 1, Aggregate::Sum);
  return b.map({b.shape(second)[0], 2}, [&](const Index& index) {
    const Expr score = b.load(second, Index{index[0], 0});
    return select(equal(index[1], 1), score, (is_probability ? 1.0 : 0.0) - score);
  });
}

Results lower_tree_classifier(Builder& b, const Call& call) {
  const Integers labels = class_labels(call, "classlabels_int64s");
  const Forest forest = read_named_forest(call, "class");
  const Integers voted = call.integers("class_ids");
  const bool is_binary = labels.size() == 2 && std::ranges::adjacent_find(voted, std::not_equal_to()) == voted.end();
  const Value scores = is_binary ? binary_scores(b, call, forest)
                                 : scores_with_base(b, call, forest, std::ssize(labels), Aggregate::Sum);
  // A forest's votes often tie, and scikit-learn then takes the first class. Each sum here may round by half a last
  // bit.
  const double rounding = gives_probabilities(call, forest) ? 0x1p-24 * static_cast<double>(forest.roots.size()) : 0;
  return classification(b, call, scores, labels, rounding);
}

}  // namespace

Operators tree_operators() {
  return {
      {"TreeEnsemble", lower_tree_ensemble, kClassicalDomain},
      {"TreeEnsembleClassifier", lower_tree_classifier, kClassicalDomain},
      {"TreeEnsembleRegressor", lower_tree_regressor, kClassicalDomain},
  };
}

}  // namespace webkiln
