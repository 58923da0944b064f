#include "codegen/bundle/package_file.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "transpiler/support/error.h"
#include "transpiler/support/hash.h"

namespace webkiln {

namespace {

constexpr std::int64_t kShardBytes = 8 << 20;

/// Takes bytes in pieces of any length, and mixes them in stripes of four words.
class Checksum {
 public:
  void add(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      if (filled_ == 0 && bytes.size() >= kStripeBytes) {
        mix(bytes.data());
        bytes = bytes.subspan(kStripeBytes);
        continue;
      }
      stripe_.at(filled_) = bytes.front();
      bytes = bytes.subspan(1);
      filled_ = (filled_ + 1) % kStripeBytes;
      if (filled_ == 0) mix(stripe_.data());
    }
  }

  std::string finish() {
    while (filled_ != 0) add(std::array{std::byte{0}});
    return text("{:08x}{:08x}{:08x}{:08x}", lanes_[0], lanes_[1], lanes_[2], lanes_[3]);
  }

 private:
  static constexpr std::size_t kStripeBytes = 16;

  void mix(const std::byte* stripe) {
    std::array<std::uint32_t, 4> words{};
    std::memcpy(words.data(), stripe, kStripeBytes);
    for (std::size_t i = 0; i < words.size(); ++i) {
      lanes_[i] = std::rotl(lanes_[i] + words[i] * 0x85ebca77U, 13) * 0x9e3779b1U;
    }
  }

  std::array<std::uint32_t, 4> lanes_{1, 2, 3, 4};
  std::array<std::byte, kStripeBytes> stripe_{};
  std::size_t filled_ = 0;
};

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
  const std::string hash = sha256(pieces).substr(0, kNameDigits);
  return {.name = text("{}.{}{}", name.substr(0, extension), hash, name.substr(extension)),
          .pieces = std::move(pieces)};
}

std::string download_checksum(const Pieces& pieces) {
  Checksum checksum;
  for (const auto piece : pieces) checksum.add(piece);
  return checksum.finish();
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
