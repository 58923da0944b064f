#pragma once

#include <string>
#include <string_view>

// These only rearrange the text of paths. A path has forward slashes on every system, so on Windows an absolute one
// starts as "C:/" or "//server/" does.

namespace webkiln {

/// Empty for a bare name.
std::string folder_of(const std::string& path);
std::string file_name(const std::string& path);
/// An absolute `name` stands as it is.
std::string path_in(const std::string& folder, std::string_view name);
/// Without "." and "..".
std::string normal_path(const std::string& path);
bool lies_in(const std::string& path, const std::string& folder);
bool is_absolute(std::string_view path);

}  // namespace webkiln
