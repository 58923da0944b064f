#include "host/destination.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>

#include <utility>
#include "codegen/bundle/report.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) names.insert(entry.path().filename().string());
  if (error) fail_on_path("list", folder, error.value());
  return names;
}

std::set<std::string> bundle_files(const fs::path& folder) {
  return own_files(DiskReader(), folder).value_or(std::set<std::string>());
}

bool has_access_list([[maybe_unused]] const fs::path& folder) {
#if defined(__linux__)
  return ::getxattr(folder.c_str(), "system.posix_acl_access", nullptr, 0) > 0 ||
         ::getxattr(folder.c_str(), "system.posix_acl_default", nullptr, 0) > 0;
#else
  return false;
#endif
}

/// Whether `copy` can be given the same owner, group and permissions.
bool copy_access(const fs::path& original, const fs::path& copy) {
  struct stat status{};
  return !has_access_list(original) && !has_access_list(copy) && ::stat(original.c_str(), &status) == 0 &&
         ::chown(copy.c_str(), status.st_uid, status.st_gid) == 0 && ::chmod(copy.c_str(), status.st_mode & 07777) == 0;
}

}  // namespace

fs::path canonical_folder(const fs::path& folder) {
  std::error_code error;
  const fs::path path = fs::weakly_canonical(fs::absolute(folder), error);
  if (error) fail_on_path("write to", folder, error.value());
  return path.has_filename() ? path : path.parent_path();
}

Destination::Destination(fs::path folder, Expected expected)
    : folder_(std::move(folder)), expected_(std::move(expected)) {
  std::error_code ignored;
  if (folder_.empty()) fail(Fault::Usage, "the folder for the bundle has no name");
  target_ = canonical_folder(folder_);
  if (!fs::exists(target_, ignored)) return;
  if (!fs::is_directory(target_, ignored))
    fail(Fault::Usage, "{} is a file, and a bundle is a folder", folder_.string());
  lock();
  require_replaceable();
  lock_.reset();
}

void Destination::lock() {
  // The compile that this one waits for may swap the folder for another.
  while (!lock_) {
    make_folder(target_);
    lock_ = FolderLock::take(target_, FolderLock::Patience::Wait);
  }
  finish_abandoned_staging(target_);
}

void Destination::require_replaceable() const {
  if (own_files(DiskReader(), folder_)) return;
  for (const std::string& name : names_in(target_)) {
    if (name.starts_with(kStagingPrefix) || (expected_ && expected_(target_ / name))) continue;
    fail(Fault::Usage, "{} is neither empty nor a bundle (it holds {}), so it is left as it is\n  give -o a new folder",
         folder_.string(), name);
  }
}

bool Destination::holds_only_bundle() const { return std::ranges::includes(bundle_files(target_), names_in(target_)); }

void Destination::begin_staging() {
  lock();
  require_replaceable();
  std::error_code ignored;
  if (holds_only_bundle() && !fs::equivalent(target_, ".", ignored) &&
      ::access(target_.parent_path().c_str(), W_OK) == 0) {
    staging_ = std::make_unique<Staging>(target_.parent_path(), target_);
    is_staged_beside_ = copy_access(target_, staging_->bundle());
  }
  if (!is_staged_beside_) staging_ = std::make_unique<Staging>(target_, target_);
}

Sink Destination::sink() {
  return [this](const std::string& name, std::string_view contents) {
    if (!staging_) begin_staging();
    staging_->write(name, contents);
  };
}

bool Destination::replace_whole() {
  // A lock goes with its folder, so the new one must have its own before it takes the target's name.
  auto new_lock = FolderLock::take(staging_->bundle(), FolderLock::Patience::Wait);
  if (!holds_only_bundle() || !staging_->swap_in(bundle_files(target_))) return false;
  lock_ = std::move(new_lock);
  return true;
}

void Destination::install() {
  if (is_staged_beside_ && replace_whole()) {
    staging_.reset();
    return;
  }
  require_replaceable();
  if (is_staged_beside_) {
    // By copying, since the folder may be a mount of its own.
    const std::unique_ptr<Staging> beside = std::exchange(staging_, std::make_unique<Staging>(target_, target_));
    for (const std::string& name : beside->names()) staging_->write(name, read_file(beside->bundle() / name));
  }
  staging_->move_in(bundle_files(target_));
  staging_.reset();
}

}  // namespace webkiln
