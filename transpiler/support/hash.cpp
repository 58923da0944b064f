#include "transpiler/support/hash.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <memory>

#include "transpiler/support/error.h"

namespace webkiln {

std::string sha256(std::string_view contents) { return sha256(std::vector{std::as_bytes(std::span(contents))}); }

std::string sha256(const std::vector<std::span<const std::byte>>& pieces) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), &EVP_MD_CTX_free);
  bool worked = context != nullptr && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  for (const auto piece : pieces) worked = worked && EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (!worked || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1) {
    fail(Fault::Tool, "OpenSSL could not compute a SHA-256 hash");
  }
  std::string hexadecimal;
  for (const unsigned char byte : digest) hexadecimal += text("{:02x}", byte);
  return hexadecimal;
}

std::size_t sampled_hash(std::span<const std::byte> bytes) {
  constexpr std::size_t kSampled = 4096;
  const std::string_view all(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return std::hash<std::string_view>()(all.substr(0, kSampled)) + bytes.size();
}

std::string base64(std::string_view contents) {
  const std::vector<unsigned char> bytes(contents.begin(), contents.end());
  std::vector<unsigned char> letters((bytes.size() + 2) / 3 * 4 + 1);
  const int length = EVP_EncodeBlock(letters.data(), bytes.data(), static_cast<int>(bytes.size()));
  return {letters.begin(), letters.begin() + length};
}

}  // namespace webkiln
