#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

// With process.h and folder_lock.h, all that the program asks of what it runs on. host/posix answers for the native
// program, and host/javascript for the npm package, which may be on Windows or in a page.

namespace webkiln::os {

/// The path that a user typed, with the forward slashes that the rest of the program expects.
std::string portable_path(const std::string& typed);

struct Status {
  enum class Kind : std::uint8_t { Missing, File, Folder, Other };
  Kind kind = Kind::Missing;
  std::int64_t size = 0;
  /// Changes when the file is written.
  std::int64_t version = 0;
};

/// Of what a link leads to.
Status status(const std::string& path);
/// Absolute, with every link followed, if it exists.
std::optional<std::string> real_path(const std::string& path);
/// Whether it is a folder of this user's, and no link.
bool is_own_folder(const std::string& path);
/// Whether anything has this name, if only a link that leads nowhere.
bool is_taken(const std::string& path);

std::error_code list(const std::string& folder, std::vector<std::string>& names);
/// Fails unless it fills `into`.
std::error_code read_part(const std::string& path, std::int64_t offset, std::span<std::byte> into);
std::error_code read(const std::string& path, std::string& contents);
std::error_code write(const std::string& path, std::string_view contents);
/// With its parents. It may exist.
std::error_code make_folder(const std::string& path);
/// Adds six random characters to `path`, and makes a private folder there.
std::error_code make_new_folder(std::string& path);
std::error_code rename(const std::string& from, const std::string& to);
/// A file or an empty folder.
std::error_code remove(const std::string& path);
/// As far as it can.
void remove_all(const std::string& path);

/// Whether `exchange` may work on this folder.
bool may_exchange(const std::string& folder);
/// Swaps two folders in one step, if it can.
bool exchange(const std::string& a, const std::string& b);
/// Whether `copy` could be given the same owner, group and permissions.
bool copy_access(const std::string& original, const std::string& copy);

/// The system's place for temporary files, if there is one.
std::optional<std::string> temporary_root();
/// The user's place for caches, if there is one. It may not exist yet.
std::optional<std::string> cache_root();
/// The variable's value, or an empty string.
std::string environment_variable(const char* name);

/// "x64" or "arm64", if this is Linux on one of those, and otherwise an empty string.
std::string linux_processor();

enum class Stream : std::uint8_t { Output, Errors };
/// A reader that has gone away is no failure.
void print(Stream stream, const std::string& words);
/// For whoever shows progress.
void report_stage(std::string_view stage);

/// The size of `contents` in zlib's format, at its default level.
std::int64_t zlib_size(std::string_view contents);

/// What to tell a user whose model does not fit in memory.
std::string_view memory_advice();

}  // namespace webkiln::os
