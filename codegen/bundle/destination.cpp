#include "codegen/bundle/destination.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <string>

#include "codegen/bundle/report.h"
#include "codegen/bundle/staging.h"
#include "transpiler/support/error.h"
#include "transpiler/support/files.h"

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
  return own_files(folder).value_or(std::set<std::string>());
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
  if (own_files(folder_)) return;
  for (const std::string& name : names_in(target_)) {
    if (name.starts_with(kStagingPrefix) || (expected_ && expected_(target_ / name))) continue;
    fail(Fault::Usage, "{} is neither empty nor a bundle (it holds {}), so it is left as it is\n  give -o a new folder",
         folder_.string(), name);
  }
}

bool Destination::replace_whole(const std::vector<PackageFile>& files) {
  const std::set<std::string> stale = bundle_files(target_);
  const auto holds_only_bundle = [&] { return std::ranges::includes(stale, names_in(target_)); };
  std::error_code ignored;
  if (!holds_only_bundle() || fs::equivalent(target_, ".", ignored)) return false;
  if (::access(target_.parent_path().c_str(), W_OK) != 0) return false;

  Staging staging(target_.parent_path(), target_);
  if (!copy_access(target_, staging.bundle())) return false;
  staging.write(files);
  // A lock goes with its folder, so the new one must have its own before it takes the target's name.
  auto new_lock = FolderLock::take(staging.bundle(), FolderLock::Patience::Wait);
  if (!holds_only_bundle() || !staging.swap_in(stale)) return false;
  lock_ = std::move(new_lock);
  return true;
}

void Destination::install(const std::vector<PackageFile>& files) {
  lock();
  require_replaceable();
  if (replace_whole(files)) return;
  require_replaceable();
  Staging staging(target_, target_);
  staging.write(files);
  staging.move_in(bundle_files(target_));
}

}  // namespace webkiln
