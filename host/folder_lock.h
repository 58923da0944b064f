#pragma once

#include <filesystem>
#include <optional>

namespace webkiln {

/// Keeps other compiles out of a folder. It leaves no file, and ends with its process, however that ends.
class FolderLock {
 public:
  enum class Patience : bool { GiveUp, Wait };

  /// Nothing if no folder is at `path`, if another has taken its place meanwhile, or if it gave up.
  static std::optional<FolderLock> take(const std::filesystem::path& path, Patience patience);

  FolderLock(FolderLock&& other) noexcept;
  FolderLock& operator=(FolderLock&& other) noexcept;
  ~FolderLock();

 private:
  explicit FolderLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace webkiln
