#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace webkiln {

/// XXH3, as 32 lower-case hexadecimal digits, by which to name a file or a kernel after its contents.
std::string content_hash(std::string_view contents);

/// The checksum that `runtime/src/core/hash.ts` defines, and tests after a download. Visitors' browsers keep weights
/// under it, so it must never change.
std::string download_checksum(std::string_view contents);

/// With the standard alphabet, and padded.
std::string base64(std::string_view contents);
/// The padding may be left out. Gives nothing for a text that is not in base64.
std::optional<std::string> from_base64(std::string_view letters);

}  // namespace webkiln
