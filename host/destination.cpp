#include "host/destination.h"

#include <algorithm>
#include <set>
#include <string>

#include <utility>
#include "codegen/bundle/report.h"
#include "host/disk_reader.h"
#include "host/files.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

std::set<std::string> bundle_files(const std::string& folder) {
  return own_files(DiskReader(), folder).value_or(std::set<std::string>());
}

}  // namespace

BundleDestination::BundleDestination(std::string folder, Expected expected)
    : folder_(std::move(folder)), expected_(std::move(expected)) {
  if (folder_.empty()) fail(Fault::Usage, "the folder for the bundle has no name");
  target_ = canonical_path(folder_);
  if (!exists(target_)) return;
  if (!is_folder(target_)) fail(Fault::Usage, "{} is a file, and a bundle is a folder", folder_);
  lock();
  require_replaceable();
  lock_.reset();
}

void BundleDestination::lock() {
  // The compile that this one waits for may swap the folder for another.
  while (!lock_) {
    make_folder(target_);
    lock_ = FolderLock::take(target_, FolderLock::Patience::Wait);
  }
  finish_abandoned_staging(target_);
}

void BundleDestination::require_replaceable() const {
  if (own_files(DiskReader(), folder_)) return;
  for (const std::string& name : names_in(target_)) {
    if (name.starts_with(kStagingPrefix) || (expected_ && expected_(path_in(target_, name)))) continue;
    fail(Fault::Usage, "{} is neither empty nor a bundle (it holds {}), so it is left as it is\n  give -o a new folder",
         folder_, name);
  }
}

bool BundleDestination::holds_only_bundle() const {
  return std::ranges::includes(bundle_files(target_), names_in(target_));
}

void BundleDestination::begin_staging() {
  lock();
  require_replaceable();
  if (holds_only_bundle() && os::may_exchange(target_)) {
    staging_ = std::make_unique<Staging>(folder_of(target_), target_);
    is_staged_beside_ = os::copy_access(target_, staging_->bundle());
  }
  if (!is_staged_beside_) staging_ = std::make_unique<Staging>(target_, target_);
}

Sink BundleDestination::sink() {
  return [this](const std::string& name, std::string_view contents) {
    if (!staging_) begin_staging();
    staging_->write(name, contents);
  };
}

bool BundleDestination::replace_whole() {
  // A lock goes with its folder, so the new one must have its own before it takes the target's name.
  auto new_lock = FolderLock::take(staging_->bundle(), FolderLock::Patience::Wait);
  if (!holds_only_bundle() || !staging_->swap_in(bundle_files(target_))) return false;
  lock_ = std::move(new_lock);
  return true;
}

void BundleDestination::install() {
  if (is_staged_beside_ && replace_whole()) {
    staging_.reset();
    return;
  }
  require_replaceable();
  if (is_staged_beside_) {
    // By copying, since the folder may be a mount of its own.
    const std::unique_ptr<Staging> beside = std::exchange(staging_, std::make_unique<Staging>(target_, target_));
    for (const std::string& name : beside->names()) staging_->write(name, read_file(path_in(beside->bundle(), name)));
  }
  staging_->move_in(bundle_files(target_));
  staging_.reset();
}

}  // namespace webkiln
