#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "transpiler/support/reader.h"

// Telling from its first bytes what a file is. Each description completes a sentence that starts with the file's name.

namespace webkiln {

/// Enough of a file's start to recognise it.
std::string read_head(const File& file);

bool is_text(std::string_view head);
/// What a failed download left in place of the file, if it did.
std::optional<std::string_view> download_mistake(std::string_view head);
/// The other format that the file is in, if it is a well-known one.
std::optional<std::string_view> foreign_format(std::string_view head);

}  // namespace webkiln
