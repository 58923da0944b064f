#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace webkiln {

/// SHA-256, as 64 lower-case hexadecimal digits.
std::string sha256(std::string_view contents);
/// The same, of pieces laid end to end.
std::string sha256(const std::vector<std::span<const std::byte>>& pieces);

/// Reads only the length and the first bytes, which tell nearly all weights apart. Compare those that it does not.
std::size_t sampled_hash(std::span<const std::byte> bytes);

/// With the standard alphabet, and padded.
std::string base64(std::string_view contents);

}  // namespace webkiln
