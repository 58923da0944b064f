#include "codegen/weight_pool.h"

#include <string_view>

#include "transpiler/support/hash.h"

namespace webkiln {
namespace {

std::string_view bytes_of(const Tensor& data) { return {data.elements<char>().data(), data.bytes().size()}; }

}  // namespace

std::int64_t WeightPool::offset_of(const Tensor& data) {
  constexpr std::int64_t kAlignment = 64;
  const std::string_view bytes = bytes_of(data);
  const std::size_t sample = sampled_hash(data.bytes());
  for (auto [entry, end] = by_sample_.equal_range(sample); entry != end; ++entry) {
    const std::string_view other = bytes_of(weights_[entry->second].data);
    if (other.data() == bytes.data() || other == bytes) return weights_[entry->second].offset;
  }
  const std::int64_t offset = (size_ + kAlignment - 1) / kAlignment * kAlignment;
  by_sample_.emplace(sample, weights_.size());
  weights_.push_back({offset, data});
  // GPUs read whole words.
  size_ = offset + (std::ssize(bytes) + 3) / 4 * 4;
  return offset;
}

}  // namespace webkiln
