#pragma once

#include <set>
#include <string>
#include <string_view>
#include <system_error>

#include "host/system.h"
#include "transpiler/support/paths.h"

// The disk, with Errors for its failures.

namespace webkiln {

inline bool exists(const std::string& path) { return os::status(path).kind != os::Status::Kind::Missing; }
inline bool is_file(const std::string& path) { return os::status(path).kind == os::Status::Kind::File; }
inline bool is_folder(const std::string& path) { return os::status(path).kind == os::Status::Kind::Folder; }

/// A file that is missing or cannot be read is a usage Error.
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view contents);
/// Creates the folder and its parents, unless they exist.
void make_folder(const std::string& path);
/// Creates a private folder at `prefix` followed by six random characters, and gives its path.
std::string make_new_folder(const std::string& prefix);
std::set<std::string> names_in(const std::string& folder);

/// Absolute, with links followed as far as they exist, and without a final slash.
std::string canonical_path(const std::string& path);

/// Throws the Error for a failed system call: the user's fault for a bad path, the machine's for a full disk.
[[noreturn]] void fail_on_path(std::string_view action, const std::string& path, std::error_code error);

/// A fresh, private folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  /// In the system's place for temporary files.
  TemporaryFolder();
  /// As for `make_new_folder`.
  explicit TemporaryFolder(const std::string& prefix) : path_(make_new_folder(prefix)) {}
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { os::remove_all(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path(std::string_view name) const { return path_in(path_, name); }

 private:
  std::string path_;
};

/// $WEBKILN_CACHE, else webkiln's folder among the user's caches, if there is one. It may not exist yet, or be
/// writable.
std::optional<std::string> cache_folder();

}  // namespace webkiln
