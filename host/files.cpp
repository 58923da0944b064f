#include "host/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "transpiler/support/error.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

fs::path system_temporary_folder() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  if (error) fail(Fault::Tool, "there is no folder for temporary files: {}\n  set TMPDIR to one", error.message());
  return folder;
}

}  // namespace

void fail_on_path(std::string_view action, const fs::path& path, int error_number) {
  const bool machine = error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG || error_number == EIO;
  fail(machine ? Fault::Tool : Fault::Usage, "cannot {} {}: {}", action, path.string(),
       std::generic_category().message(error_number));
}

std::string read_file(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_on_path("read", path, errno);
  std::string contents;
  std::error_code unknown_size;
  if (const auto size = fs::file_size(path, unknown_size); !unknown_size) contents.reserve(size);
  std::array<char, 1 << 16> block{};
  ssize_t count = 0;
  do {
    count = ::read(descriptor, block.data(), block.size());
    if (count > 0) contents.append(block.data(), count);
  } while (count > 0 || (count < 0 && errno == EINTR));
  const int error_number = errno;
  ::close(descriptor);
  if (count < 0) fail_on_path("read", path, error_number);
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_on_path("write", path, errno);
  int error_number = 0;
  while (!contents.empty() && error_number == 0) {
    const ssize_t count = ::write(descriptor, contents.data(), contents.size());
    if (count < 0 && errno != EINTR) error_number = errno;
    if (count > 0) contents.remove_prefix(count);
  }
  if (::close(descriptor) != 0 && error_number == 0) error_number = errno;
  if (error_number != 0) fail_on_path("write", path, error_number);
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail_on_path("create the folder", path, error.value());
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(system_temporary_folder() / "webkiln-") {}

TemporaryFolder::TemporaryFolder(const fs::path& prefix) {
  std::string pattern = prefix.string() + "XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) fail_on_path("create a folder in", prefix.parent_path(), errno);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path cache_folder() {
  if (auto chosen = environment_variable("WEBKILN_CACHE"); !chosen.empty()) return chosen;
  if (const auto caches = environment_variable("XDG_CACHE_HOME"); !caches.empty()) return fs::path(caches) / "webkiln";
  if (const auto home = environment_variable("HOME"); !home.empty()) return fs::path(home) / ".cache" / "webkiln";
  return system_temporary_folder() / text("webkiln-cache-{}", ::getuid());
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): webkiln never changes its environment
  return value == nullptr ? "" : value;
}

}  // namespace webkiln
