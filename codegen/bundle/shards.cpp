#include "codegen/bundle/shards.h"

#include <algorithm>
#include <string>

#include "transpiler/ir/tensor_pieces.h"
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

constexpr std::size_t kShardBytes = 8 << 20;

/// Deals a stream of bytes out to shards.
class ShardCutter {
 public:
  explicit ShardCutter(const std::function<void(std::string_view)>& take) : take_(take) {}

  void append(std::string_view bytes) {
    offset_ += std::ssize(bytes);
    while (!bytes.empty()) {
      if (shard_.size() == kShardBytes) hand_over();
      const std::size_t count = std::min(bytes.size(), kShardBytes - shard_.size());
      shard_ += bytes.substr(0, count);
      bytes.remove_prefix(count);
    }
  }

  void pad_to(std::int64_t offset) {
    expect(offset >= offset_, "weights overlap");
    append(std::string(offset - offset_, '\0'));
  }

  void finish() {
    // git may convert the line endings of a file without a zero byte, which a few weights can happen to be.
    if (shard_.find('\n') != std::string::npos && shard_.find('\0') == std::string::npos) pad_to(offset_ + 1);
    if (!shard_.empty()) hand_over();
  }

 private:
  void hand_over() {
    take_(shard_);
    shard_.clear();
  }

  const std::function<void(std::string_view)>& take_;
  std::string shard_;
  std::int64_t offset_ = 0;
};

}  // namespace

void for_each_shard(const Artifacts& artifacts, const std::function<void(std::string_view)>& take) {
  ShardCutter cutter(take);
  for (const PlacedWeight& weight : artifacts.weights) {
    cutter.pad_to(weight.offset);
    for_each_piece(weight.data, [&](const Tensor& piece, std::int64_t /*first*/) {
      cutter.append({piece.elements<char>().data(), piece.bytes().size()});
    });
  }
  cutter.pad_to(artifacts.weight_bytes);
  cutter.finish();
}

}  // namespace webkiln
