#include "codegen/weight_pool.h"

#include "transpiler/ir/tensor_pieces.h"

namespace webkiln {

std::int64_t WeightPool::offset_of(const Tensor& data) {
  constexpr std::int64_t kAlignment = 64;
  const std::string sample = sample_of(data);
  for (auto [entry, end] = by_sample_.equal_range(sample); entry != end; ++entry) {
    if (has_same_bytes(weights_[entry->second].data, data)) return weights_[entry->second].offset;
  }
  const std::int64_t offset = (size_ + kAlignment - 1) / kAlignment * kAlignment;
  by_sample_.emplace(sample, weights_.size());
  weights_.push_back({offset, data});
  // GPUs read whole words.
  size_ = offset + (data.byte_count() + 3) / 4 * 4;
  return offset;
}

}  // namespace webkiln
