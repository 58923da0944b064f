#pragma once

#include <map>
#include <vector>

#include <string>
#include "codegen/artifacts.h"

namespace webkiln {

/// The one set of weights that all backends share: equal bytes stand once, aligned, in order of first use.
class WeightPool {
 public:
  /// Returns where the tensor's bytes lie.
  std::int64_t offset_of(const Tensor& data);
  [[nodiscard]] const std::vector<PlacedWeight>& weights() const { return weights_; }
  [[nodiscard]] std::int64_t size() const { return size_; }

 private:
  std::vector<PlacedWeight> weights_;
  std::multimap<std::string, std::size_t> by_sample_;
  std::int64_t size_ = 0;
};

}  // namespace webkiln
