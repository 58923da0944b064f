#pragma once

#include <cstdint>
#include <vector>

#include "transpiler/builder/builder.h"

// Reshaping, repeating and padding, by arguments as models give them.

namespace webkiln {

/// One entry of `target` may be -1, for the extent that keeps the number of elements. With `zero_copies`, an entry of 0
/// stands for the source's extent on that axis.
Value reshape_inferring(Builder& b, Value source, const std::vector<Dim>& target, bool zero_copies = false);
/// Drops these axes, which must have an extent of 1. An empty list drops all that have.
Value squeeze(Builder& b, Value source, const std::vector<Dim>& axes);
/// `transpose`, where a negative axis counts from the end.
Value permute(Builder& b, Value source, std::vector<std::int64_t> order);
Value tile(Builder& b, Value source, const std::vector<Dim>& repeats);

/// An amount for each end of each axis.
struct Margins {
  std::vector<Dim> before;
  std::vector<Dim> after;
};

/// Mirrors each axis about its ends, so that the outermost elements appear twice.
Value pad_symmetrically(Builder& b, Value source, const Margins& margins);

}  // namespace webkiln
