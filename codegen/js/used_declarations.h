#pragma once

#include <string>
#include <string_view>

namespace webkiln {

/// Puts before `code` only those declarations of `library` that it needs, since every visitor downloads them.
///
/// The library is JavaScript in which blank lines part the declarations, and each uses only those above it.
std::string with_used_declarations(std::string_view library, std::string code);

}  // namespace webkiln
