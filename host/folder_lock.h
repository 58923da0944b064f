#pragma once

#include <optional>
#include <string>
#include <utility>

namespace webkiln {

/// Keeps other compiles out of a folder. It leaves no file, and ends with its process, however that ends.
class FolderLock {
 public:
  enum class Patience : bool { GiveUp, Wait };

  /// Nothing if no folder is at `path`, if another has taken its place meanwhile, or if it gave up.
  static std::optional<FolderLock> take(const std::string& path, Patience patience);

  FolderLock(FolderLock&& other) noexcept : handle_(std::exchange(other.handle_, -1)) {}
  FolderLock& operator=(FolderLock&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~FolderLock() {
    if (handle_ >= 0) release();
  }

 private:
  explicit FolderLock(int handle) : handle_(handle) {}
  void release() const noexcept;

  int handle_;
};

}  // namespace webkiln
