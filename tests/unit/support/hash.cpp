#include "transpiler/support/hash.h"

#include <catch2/catch_test_macros.hpp>
#include <set>
#include <vector>

namespace webkiln {
namespace {

constexpr std::string_view kSentence = "The quick brown fox jumps over the lazy dog";

// Worked out in Python from the definition in runtime/src/core/hash.ts.
TEST_CASE("the checksum of a download is the one that released bundles use") {
  CHECK(download_checksum("") == "00000001000000020000000300000004");
  CHECK(download_checksum("0123456789abcdef") == "c4c99de6c3882e4d4c62b0e7524599d7");
  CHECK(download_checksum(kSentence) == "e73bfcf362e4c3c4152546e5f46c86df");
}

TEST_CASE("a name depends on all of the contents") {
  std::set<std::string> names;
  for (std::size_t at = 0; at <= kSentence.size(); ++at)
    names.insert(content_hash(kSentence.substr(0, at)).substr(0, 10));
  CHECK(names.size() == kSentence.size() + 1);
}

TEST_CASE("base64 gives the examples of RFC 4648, and reads them with or without padding") {
  const std::vector<std::pair<std::string, std::string>> examples{
      {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {"foobar", "Zm9vYmFy"}};
  for (const auto& [plain, encoded] : examples) {
    CHECK(base64(plain) == encoded);
    CHECK(from_base64(encoded) == plain);
    CHECK(from_base64(encoded.substr(0, encoded.find('='))) == plain);
  }
  CHECK(base64("\xfb\xff") == "+/8=");
  CHECK_FALSE(from_base64("Z!=="));
}

}  // namespace
}  // namespace webkiln
