#pragma once

#include <functional>
#include <optional>
#include <string>

#include <memory>
#include "codegen/bundle/sink.h"
#include "host/folder_lock.h"
#include "host/staging.h"

namespace webkiln {

/// The folder that takes a bundle.
class BundleDestination {
 public:
  /// Whether this same command writes the file or folder at a canonical path.
  using Expected = std::function<bool(const std::string&)>;

  /// Throws a usage Error unless `folder` is missing, a bundle, or empty but for what is `expected`.
  explicit BundleDestination(std::string folder, Expected expected = {});

  /// Puts the files that it takes by, out of sight.
  Sink sink();

  /// Makes those files the bundle. If this fails or is killed, the folder still holds a bundle that loads. Other
  /// compiles then wait for as long as this object lasts, so its owner may read the bundle back.
  ///
  /// The whole folder is swapped in one step. Where that cannot be, because the user keeps files of their own in it,
  /// works in it or has mounted it, the files move in one by one in the order of writing, so those that name others
  /// must come last.
  void install();

 private:
  void lock();
  void require_replaceable() const;
  [[nodiscard]] bool holds_only_bundle() const;
  void begin_staging();
  bool replace_whole();

  /// As the user wrote it, and canonical.
  std::string folder_;
  std::string target_;
  Expected expected_;
  std::optional<FolderLock> lock_;
  std::unique_ptr<Staging> staging_;
  bool is_staged_beside_ = false;
};

}  // namespace webkiln
