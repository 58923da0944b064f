#include "transpiler/support/hash.h"

// Makes xxHash a header-only library, and shows the members of its states.
#define XXH_INLINE_ALL
#include <absl/strings/escaping.h>
#include <xxhash.h>

#include <array>
#include <iterator>
#include <numeric>

#include "transpiler/support/error.h"

namespace webkiln {

std::string content_hash(std::string_view contents) {
  const XXH128_hash_t hash = XXH3_128bits(contents.data(), contents.size());
  return text("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string download_checksum(std::string_view contents) {
  // xxHash32 from other starting values, and without its last step, which would fold the four lanes into one.
  XXH32_state_t state{};
  std::iota(std::begin(state.acc), std::end(state.acc), 1U);
  XXH32_update(&state, contents.data(), contents.size());
  constexpr std::array<char, sizeof(state.buffer)> kZeros{};
  if (state.bufferedSize != 0) XXH32_update(&state, kZeros.data(), kZeros.size() - state.bufferedSize);
  return text("{:08x}{:08x}{:08x}{:08x}", state.acc[0], state.acc[1], state.acc[2], state.acc[3]);
}

std::string base64(std::string_view contents) { return absl::Base64Escape(contents); }

std::optional<std::string> from_base64(std::string_view letters) {
  std::string bytes;
  if (!absl::Base64Unescape(letters, &bytes)) return std::nullopt;
  return bytes;
}

}  // namespace webkiln
