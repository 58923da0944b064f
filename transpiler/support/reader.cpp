#include "transpiler/support/reader.h"

#include <filesystem>

namespace webkiln {

namespace fs = std::filesystem;

std::string File::part(std::int64_t offset, std::int64_t count) const {
  std::string bytes(count, '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::string folder_of(const std::string& path) { return fs::path(path).parent_path().generic_string(); }

std::string path_in(const std::string& folder, std::string_view name) {
  return (fs::path(folder) / name).generic_string();
}

std::string normal_path(const std::string& path) { return fs::path(path).lexically_normal().generic_string(); }

bool lies_in(const std::string& path, const std::string& folder) {
  const auto relative = fs::path(path).lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace webkiln
