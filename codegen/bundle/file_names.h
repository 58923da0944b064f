#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace webkiln {

/// The length of the HASH in a file's name.
inline constexpr std::size_t kNameDigits = 16;

/// Turns "wasm.json" into "wasm.HASH.json", so that a cache never pairs files of different builds.
std::string name_by_content(std::string_view name, std::string_view contents);

}  // namespace webkiln
