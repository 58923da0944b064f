#include "transpiler/support/paths.h"

#include <filesystem>

namespace webkiln {
namespace {

namespace fs = std::filesystem;

/// The "C:" of "C:/a", or the first slash of "//server/a". std::filesystem knows neither unless built for Windows.
std::size_t prefix_length(std::string_view path) {
  if (path.starts_with("//")) return 1;
  return path.size() > 2 && path.substr(1, 2) == ":/" ? 2 : 0;
}

/// Applies `change` to what follows that prefix.
template <typename Change>
std::string change_past_prefix(const std::string& path, Change change) {
  const std::size_t length = prefix_length(path);
  return path.substr(0, length) + change(fs::path(path.substr(length))).generic_string();
}

}  // namespace

std::string folder_of(const std::string& path) {
  return change_past_prefix(path, [](const fs::path& rest) { return rest.parent_path(); });
}

std::string file_name(const std::string& path) { return fs::path(path).filename().string(); }

std::string path_in(const std::string& folder, std::string_view name) {
  return is_absolute(name) ? std::string(name) : (fs::path(folder) / name).generic_string();
}

std::string normal_path(const std::string& path) {
  return change_past_prefix(path, [](const fs::path& rest) { return rest.lexically_normal(); });
}

bool lies_in(const std::string& path, const std::string& folder) {
  const auto relative = fs::path(path).lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool is_absolute(std::string_view path) { return path.starts_with('/') || prefix_length(path) > 0; }

}  // namespace webkiln
