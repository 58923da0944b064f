#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// Telling from its first bytes what a file is. Each description completes a sentence that starts with the file's name.

namespace webkiln {

/// Enough of a file's start to recognise it. A missing or unreadable file is a usage Error.
std::string read_head(const std::filesystem::path& path);

bool is_text(std::string_view head);
/// What a failed download left in place of the file, if it did.
std::optional<std::string_view> download_mistake(std::string_view head);
/// The other format that the file is in, if it is a well-known one.
std::optional<std::string_view> foreign_format(std::string_view head);

}  // namespace webkiln
