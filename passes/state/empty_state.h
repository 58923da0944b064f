#pragma once

#include <map>
#include <set>
#include <string>

#include "transpiler/ir/graph.h"

namespace webkiln {

/// Follows a model's first run, in which each extent that only its state has is 0. That suits the length of a cache,
/// but not a batch size or a width that the model leaves open.
class EmptyState {
 public:
  /// `graph` has only its ordinary inputs left, and `own` holds the extents that they lack.
  EmptyState(const Graph& graph, std::set<Dim> own);

  /// Throws a usage Error if an axis of this state would stay empty, or if no run could start with it so.
  void require_growth(const std::string& name, Value past, Value present) const;

 private:
  [[nodiscard]] Dim in_first_run(const Dim& dim) const;
  void follow(const Region& region, bool always_runs);

  const Graph& graph_;
  std::set<Dim> own_;
  /// By symbol: what is known of it in a first run whose inputs are not empty.
  std::map<int, Dim> known_;
  /// The ids of the symbols in the Checks that such a run cannot pass.
  std::set<int> refused_;
};

}  // namespace webkiln
