#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace webkiln {

/// A file that is missing or cannot be read is a usage Error.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);
/// Creates the folder and its parents, unless they exist.
void make_folder(const std::filesystem::path& path);

/// Throws the Error for a failed system call: the user's fault for a bad path, the machine's for a full disk.
[[noreturn]] void fail_on_path(std::string_view action, const std::filesystem::path& path, int error_number);

/// A fresh, private folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  /// In the system's place for temporary files.
  TemporaryFolder();
  /// At `prefix` followed by six random characters.
  explicit TemporaryFolder(const std::filesystem::path& prefix);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// $WEBKILN_CACHE, else webkiln's folder under $XDG_CACHE_HOME or ~/.cache. It may not exist yet, or be writable.
std::filesystem::path cache_folder();

/// The variable's value, or an empty string.
std::string environment_variable(const char* name);

}  // namespace webkiln
