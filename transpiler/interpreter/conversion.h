#pragma once

#include <string_view>

#include "transpiler/ir/tensor.h"

namespace webkiln {

/// The same values in another type. Floats round, and what an integer type cannot hold wraps or is truncated.
Tensor converted(const Tensor& tensor, DType type);

/// A file may hold any byte but zero for true. A large tensor stays deferred.
Tensor as_zeros_and_ones(const Tensor& bools);

/// Throws a usage Error if `type` is of integers or booleans and cannot hold one of the user's values. `option` is the
/// one that gave them to the input called `name`.
void require_fit(std::string_view option, std::string_view name, const Tensor& data, DType type);

}  // namespace webkiln
