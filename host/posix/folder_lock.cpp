#include "host/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "host/files.h"

namespace webkiln {

std::optional<FolderLock> FolderLock::take(const std::string& path, Patience patience) {
  const bool waits = patience == Patience::Wait;
  FolderLock lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.handle_ < 0) {
    if (waits && errno != ENOENT) fail_on_path("open", path, {errno, std::generic_category()});
    return std::nullopt;
  }
  while (::flock(lock.handle_, waits ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
    if (!waits) return std::nullopt;
    if (errno != EINTR) fail_on_path("lock", path, {errno, std::generic_category()});
  }
  struct stat locked{};
  struct stat named{};
  if (::fstat(lock.handle_, &locked) != 0 || ::stat(path.c_str(), &named) != 0) return std::nullopt;
  if (locked.st_dev != named.st_dev || locked.st_ino != named.st_ino) return std::nullopt;
  return lock;
}

void FolderLock::release() const noexcept { ::close(handle_); }

}  // namespace webkiln
