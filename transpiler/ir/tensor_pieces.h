#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "transpiler/ir/tensor.h"

// Ways to use a tensor that leave it deferred.

namespace webkiln {

/// Deferring a tensor of fewer bytes would cost more than it saves.
inline constexpr std::int64_t kSmallestDeferred = 1 << 14;

/// Deferred, or made at once if it is small.
Tensor tensor_from(DType dtype, std::vector<std::int64_t> shape, Tensor::Recipe recipe);

/// Copies `count` elements into a tensor of the same type that is in memory.
void copy_elements(const Tensor& from, std::int64_t first, std::int64_t count, Tensor& to, std::int64_t to_first);

/// The `count` elements from `first` on, in memory, along one axis.
Tensor piece_of(const Tensor& tensor, std::int64_t first, std::int64_t count);

/// Visits all the elements in order, in pieces of some millions, each a whole number of `unit` elements.
void for_each_piece(const Tensor& tensor, const std::function<void(const Tensor& piece, std::int64_t first)>& visit,
                    std::int64_t unit = 1);

/// Stops reading at the first element that fails.
bool all_elements(const Tensor& tensor, bool (*holds)(double element));

/// The same bytes as another type and shape.
Tensor reinterpreted(const Tensor& tensor, DType dtype, std::vector<std::int64_t> shape);

bool has_same_bytes(const Tensor& a, const Tensor& b);

/// The length and the first bytes, which tell nearly all weights apart. Compare those that it does not.
std::string sample_of(const Tensor& tensor);

}  // namespace webkiln
