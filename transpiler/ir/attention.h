#pragma once

#include "transpiler/ir/operations.h"

// What the fields of an Attention come to.

namespace webkiln {

/// Expressions of the batch and the row, with 0 <= first <= end <= keys.
struct SeenKeys {
  Expr first;
  Expr end;
};

SeenKeys seen_keys(const Attention& attention);

/// The score of any key: minus infinity for one that the query does not see.
Expr score_of_any_key(const Attention& attention);

/// True if `run` divides the `batches`, and `expr` is provably the same for each run of that many.
bool is_shared_by_runs(const Expr& expr, const Dim& batches, std::int64_t run);

}  // namespace webkiln
