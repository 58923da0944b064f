#pragma once

#include <functional>
#include <string>
#include <vector>

#include "transpiler/builder/builder.h"

// Conditions on a model's data. What is known to fail throws a model Error now, and the rest rejects the run.

namespace webkiln {

/// Requires `holds` of every element of `source`, which it sees as an Int32, saturated. In the message, the first "{}"
/// stands for an element that fails, and each later one for the next of `shown`.
void require_each(Builder& b, Value source, const std::function<Expr(const Expr&)>& holds, const std::string& message,
                  const std::vector<Dim>& shown = {});

/// Requires every index to name an entry of an axis of this extent. A negative one counts from the end.
void require_indices(Builder& b, Value indices, const Dim& extent);
/// Likewise for positions, whose last axis has an index for each of `extents`.
void require_positions(Builder& b, Value positions, const Shape& extents);
/// Requires every element to lie from `low` to `high`. `what` names one, as in "a sequence length".
void require_between(Builder& b, Value source, const Dim& low, const Dim& high, const std::string& what);
/// Requires a divisor that is no float to hold no zero.
void require_divisor(Builder& b, Value divisor);
/// Requires that `element` divides no integer by zero, at any index of `shape`, on the way to its result.
void require_divisors_in(Builder& b, const Shape& shape, const std::function<Expr(const Index&)>& element);

}  // namespace webkiln
