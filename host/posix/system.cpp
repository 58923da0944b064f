#include "host/system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "transpiler/support/error.h"

namespace webkiln::os {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code error_of(int result) { return result == 0 ? std::error_code() : last_error(); }

/// Opens the file, and closes it after `use`.
template <typename Use>
std::error_code with_file(const std::string& path, int flags, Use use) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (descriptor < 0) return last_error();
  const std::error_code error = use(descriptor);
  const std::error_code on_closing = error_of(::close(descriptor));
  return error ? error : on_closing;
}

bool has_access_list([[maybe_unused]] const std::string& folder) {
#if defined(__linux__)
  return ::getxattr(folder.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
         ::getxattr(folder.c_str(), "system.posix_acl_default", nullptr, 0) > 0;
#else
  return false;
#endif
}

}  // namespace

std::string portable_path(const std::string& typed) { return typed; }

Status status(const std::string& path) {
  std::error_code ignored;
  const fs::file_status found = fs::status(path, ignored);
  if (!fs::exists(found)) return {};
  if (!fs::is_regular_file(found)) return {fs::is_directory(found) ? Status::Kind::Folder : Status::Kind::Other};
  return {.kind = Status::Kind::File,
          .size = static_cast<std::int64_t>(fs::file_size(path, ignored)),
          .version = static_cast<std::int64_t>(fs::last_write_time(path, ignored).time_since_epoch().count())};
}

std::optional<std::string> real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? std::nullopt : std::optional(real.string());
}

bool is_own_folder(const std::string& path) {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == ::geteuid();
}

bool is_taken(const std::string& path) {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0;
}

std::error_code list(const std::string& folder, std::vector<std::string>& names) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  return error;
}

std::error_code read_part(const std::string& path, std::int64_t offset, std::span<std::byte> into) {
  return with_file(path, O_RDONLY, [&](int descriptor) {
    while (!into.empty()) {
      const ssize_t count = ::pread(descriptor, into.data(), into.size(), offset);
      if (count == 0) return std::make_error_code(std::errc::io_error);
      if (count < 0 && errno != EINTR) return last_error();
      if (count < 0) continue;
      into = into.subspan(count);
      offset += count;
    }
    return std::error_code();
  });
}

std::error_code read(const std::string& path, std::string& contents) {
  contents.reserve(status(path).size);
  return with_file(path, O_RDONLY, [&](int descriptor) {
    std::array<char, 1 << 16> block{};
    while (const ssize_t count = ::read(descriptor, block.data(), block.size())) {
      if (count < 0 && errno != EINTR) return last_error();
      if (count > 0) contents.append(block.data(), count);
    }
    return std::error_code();
  });
}

std::error_code write(const std::string& path, std::string_view contents) {
  return with_file(path, O_WRONLY | O_CREAT | O_TRUNC, [&](int descriptor) {
    while (!contents.empty()) {
      const ssize_t count = ::write(descriptor, contents.data(), contents.size());
      if (count < 0 && errno != EINTR) return last_error();
      if (count > 0) contents.remove_prefix(count);
    }
    return std::error_code();
  });
}

std::error_code make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error;
}

std::error_code make_new_folder(std::string& path) {
  path += "XXXXXX";
  return ::mkdtemp(path.data()) == nullptr ? last_error() : std::error_code();
}

std::error_code rename(const std::string& from, const std::string& to) {
  return error_of(std::rename(from.c_str(), to.c_str()));
}

std::error_code remove(const std::string& path) {
  return ::unlink(path.c_str()) == 0 ? std::error_code() : error_of(::rmdir(path.c_str()));
}

void remove_all(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

bool may_exchange(const std::string& folder) {
  std::error_code ignored;
  return !fs::equivalent(folder, ".", ignored) && ::access(fs::path(folder).parent_path().c_str(), W_OK) == 0;
}

bool exchange(const std::string& a, const std::string& b) {
  // A plain rename takes the place of a folder that is empty.
  if (!rename(a, b)) return true;
#if defined(RENAME_EXCHANGE)
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#elif defined(RENAME_SWAP)
  return ::renamex_np(a.c_str(), b.c_str(), RENAME_SWAP) == 0;
#else
  return false;
#endif
}

bool copy_access(const std::string& original, const std::string& copy) {
  struct stat found{};
  return !has_access_list(original) && !has_access_list(copy) && ::stat(original.c_str(), &found) == 0 &&
         ::chown(copy.c_str(), found.st_uid, found.st_gid) == 0 && ::chmod(copy.c_str(), found.st_mode & 07777) == 0;
}

std::optional<std::string> temporary_root() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  return error ? std::nullopt : std::optional(folder.string());
}

std::optional<std::string> cache_root() {
  if (auto caches = environment_variable("XDG_CACHE_HOME"); !caches.empty()) return caches;
  if (const auto home = environment_variable("HOME"); !home.empty()) return home + "/.cache";
  return std::nullopt;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): webkiln never changes its environment
  return value == nullptr ? "" : value;
}

std::string linux_processor() {
#if defined(__linux__) && defined(__x86_64__)
  return "x64";
#elif defined(__linux__) && defined(__aarch64__)
  return "arm64";
#else
  return "";
#endif
}

void print(Stream stream, const std::string& words) {
  std::FILE* file = stream == Stream::Output ? stdout : stderr;
  static_cast<void>(std::fputs(words.c_str(), file));
  static_cast<void>(std::fflush(file));
}

void report_stage(std::string_view /*stage*/) {}

std::int64_t zlib_size(std::string_view contents) {
  uLongf size = compressBound(contents.size());
  std::vector<Bytef> compressed(size);
  const int result =
      compress(compressed.data(), &size, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
  expect(result == Z_OK, "zlib could not compress a file");
  return static_cast<std::int64_t>(size);
}

std::string_view memory_advice() { return "the model needs more than this machine allows"; }

}  // namespace webkiln::os
