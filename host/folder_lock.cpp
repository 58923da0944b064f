#include "host/folder_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "host/files.h"

namespace webkiln {

std::optional<FolderLock> FolderLock::take(const std::filesystem::path& path, Patience patience) {
  const bool waits = patience == Patience::Wait;
  FolderLock lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.descriptor_ < 0) {
    if (waits && errno != ENOENT) fail_on_path("open", path, errno);
    return std::nullopt;
  }
  while (::flock(lock.descriptor_, waits ? LOCK_EX : LOCK_EX | LOCK_NB) != 0) {
    if (!waits) return std::nullopt;
    if (errno != EINTR) fail_on_path("lock", path, errno);
  }
  struct stat locked{};
  struct stat named{};
  if (::fstat(lock.descriptor_, &locked) != 0 || ::stat(path.c_str(), &named) != 0) return std::nullopt;
  if (locked.st_dev != named.st_dev || locked.st_ino != named.st_ino) return std::nullopt;
  return lock;
}

FolderLock::FolderLock(FolderLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

FolderLock& FolderLock::operator=(FolderLock&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

FolderLock::~FolderLock() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

}  // namespace webkiln
