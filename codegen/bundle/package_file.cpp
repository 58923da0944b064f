#include "codegen/bundle/package_file.h"

#include <algorithm>
#include <array>

#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"

namespace webkiln {

namespace {

constexpr std::int64_t kShardBytes = 8 << 20;

/// Deals a stream of bytes out to shards.
class ShardCutter {
 public:
  void append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      if (offset_ % kShardBytes == 0) shards_.emplace_back();
      const auto count = std::min<std::int64_t>(std::ssize(bytes), kShardBytes - offset_ % kShardBytes);
      shards_.back().push_back(bytes.first(count));
      bytes = bytes.subspan(count);
      offset_ += count;
    }
  }

  void pad_to(std::int64_t offset) {
    static constexpr std::array<std::byte, 256> kZeros{};
    expect(offset >= offset_, "weights overlap");
    while (offset_ < offset) append(std::span(kZeros).first(std::min<std::int64_t>(kZeros.size(), offset - offset_)));
  }

  [[nodiscard]] const std::vector<Pieces>& shards() const { return shards_; }

 private:
  std::vector<Pieces> shards_;
  std::int64_t offset_ = 0;
};

bool holds(const Pieces& pieces, char letter) {
  return std::ranges::any_of(
      pieces, [&](auto piece) { return std::ranges::find(piece, static_cast<std::byte>(letter)) != piece.end(); });
}

}  // namespace

Pieces pieces_of(std::string_view contents) { return {std::as_bytes(std::span(contents))}; }

std::int64_t size_of(const Pieces& pieces) {
  std::int64_t size = 0;
  for (const auto piece : pieces) size += std::ssize(piece);
  return size;
}

PackageFile named_by_content(std::string_view name, Pieces pieces) {
  const std::size_t extension = std::min(name.rfind('.'), name.size());
  const std::string hash = content_hash(pieces).substr(0, kNameDigits);
  return {.name = text("{}.{}{}", name.substr(0, extension), hash, name.substr(extension)),
          .pieces = std::move(pieces)};
}

std::vector<PackageFile> weight_shards(const Artifacts& artifacts) {
  ShardCutter cutter;
  for (const PlacedWeight& weight : artifacts.weights) {
    cutter.pad_to(weight.offset);
    cutter.append(weight.data.bytes());
  }
  cutter.pad_to(artifacts.weight_bytes);
  // git may convert the line endings of a file without a zero byte, which a few weights can happen to be.
  if (!cutter.shards().empty() && holds(cutter.shards().back(), '\n') && !holds(cutter.shards().back(), '\0')) {
    cutter.pad_to(artifacts.weight_bytes + 1);
  }
  std::vector<PackageFile> files;
  for (const Pieces& shard : cutter.shards()) files.push_back(named_by_content("weights.bin", shard));
  return files;
}

}  // namespace webkiln
