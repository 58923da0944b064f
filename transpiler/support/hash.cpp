#include "transpiler/support/hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include <span>
#include <vector>
#include "transpiler/support/error.h"

namespace webkiln {
namespace {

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

}  // namespace

std::string content_hash(std::string_view contents) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (EVP_Digest(contents.data(), contents.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    fail(Fault::Tool, "OpenSSL could not compute a SHA-256 hash");
  }
  std::string hexadecimal;
  for (const unsigned char byte : digest) hexadecimal += text("{:02x}", byte);
  return hexadecimal;
}

std::string download_checksum(std::string_view contents) {
  Checksum checksum;
  checksum.add(std::as_bytes(std::span(contents)));
  return checksum.finish();
}

std::string base64(std::string_view contents) {
  const std::vector<unsigned char> bytes(contents.begin(), contents.end());
  std::vector<unsigned char> letters((bytes.size() + 2) / 3 * 4 + 1);
  const int length = EVP_EncodeBlock(letters.data(), bytes.data(), static_cast<int>(bytes.size()));
  return {letters.begin(), letters.begin() + length};
}

std::optional<std::string> from_base64(std::string_view letters) {
  letters = letters.substr(0, letters.find_last_not_of('=') + 1);
  std::vector<unsigned char> padded(letters.begin(), letters.end());
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::vector<unsigned char> bytes(padded.size());
  if (EVP_DecodeBlock(bytes.data(), padded.data(), static_cast<int>(padded.size())) < 0) return std::nullopt;
  bytes.resize(letters.size() * 3 / 4);
  return std::string(bytes.begin(), bytes.end());
}

}  // namespace webkiln
