#include "host/staging.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "host/files.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

// A plan is a list of file names, each followed by a "/", which no name can hold.

/// The files to move in, in order. It is written last, and makes the plan binding.
constexpr std::string_view kMoves = "moves";
/// Likewise for a swap: the target's name, and the new files.
constexpr std::string_view kSwap = "swap";
/// The earlier bundle's files.
constexpr std::string_view kStale = "stale";

void write_names(const fs::path& path, const std::vector<std::string>& names) {
  const fs::path draft = path.parent_path() / "draft";
  write_file(draft, join(names, "/") + "/");
  fs::rename(draft, path);
}

std::vector<std::string> read_names(const fs::path& path) {
  std::vector<std::string> names;
  std::istringstream list(read_file(path));
  for (std::string name; std::getline(list, name, '/');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

bool exchange([[maybe_unused]] const fs::path& a, [[maybe_unused]] const fs::path& b) {
#if defined(RENAME_EXCHANGE)
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#elif defined(RENAME_SWAP)
  return ::renamex_np(a.c_str(), b.c_str(), RENAME_SWAP) == 0;
#else
  return false;
#endif
}

void remove_files(const fs::path& folder, const std::vector<std::string>& names) {
  for (const std::string& name : names) ::unlink((folder / name).c_str());
}

void finish_moves(const fs::path& staging) {
  const fs::path target = staging.parent_path();
  for (const std::string& name : read_names(staging / kMoves)) {
    const bool moved = std::rename((staging / "bundle" / name).c_str(), (target / name).c_str()) == 0;
    if (!moved && errno != ENOENT) fail_on_path("write", target / name, errno);
  }
  remove_files(target, read_names(staging / kStale));
  fs::remove(staging / kMoves);
}

/// Empties whichever bundle is in the staging folder, the old or the new. False if a file of the user's has to stay.
bool finish_swap(const fs::path& staging) {
  const std::vector<std::string> plan = read_names(staging / kSwap);
  const fs::path target = staging.parent_path() / plan.at(0);
  const fs::path bundle = staging / "bundle";
  remove_files(bundle, {plan.begin() + 1, plan.end()});
  remove_files(bundle, read_names(staging / kStale));
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(bundle, error)) {
    const fs::path place = target / entry.path().filename();
    if (!fs::exists(fs::symlink_status(place))) fs::rename(entry.path(), place, error);
  }
  fs::remove(bundle, error);
  return !error && fs::remove(staging / kSwap);
}

void discard(const fs::path& staging) {
  std::error_code ignored;
  fs::remove_all(staging, ignored);
}

bool is_own_folder(const fs::path& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid();
}

}  // namespace

Staging::Staging(const fs::path& parent, fs::path target) : target_(std::move(target)) {
  // Until it is locked, a compile into a neighbouring folder may take it for abandoned.
  while (!lock_) {
    std::string pattern = (parent / kStagingPrefix).string() + "XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) fail_on_path("create a folder in", parent, errno);
    folder_ = pattern;
    lock_ = FolderLock::take(folder_, FolderLock::Patience::Wait);
  }
  make_folder(bundle());
}

Staging::~Staging() {
  if (!unfinished_) discard(folder_);
}

void Staging::write(const std::string& name, std::string_view contents) {
  write_file(bundle() / name, contents);
  names_.push_back(name);
}

void Staging::move_in(const std::set<std::string>& stale) {
  std::set<std::string> unused = stale;
  for (const std::string& name : names_) unused.erase(name);
  write_names(folder_ / kStale, {unused.begin(), unused.end()});
  write_names(folder_ / kMoves, names_);
  unfinished_ = true;
  finish_moves(folder_);
  unfinished_ = false;
}

bool Staging::swap_in(const std::set<std::string>& stale) {
  std::vector<std::string> plan = names_;
  plan.insert(plan.begin(), target_.filename().string());
  write_names(folder_ / kStale, {stale.begin(), stale.end()});
  write_names(folder_ / kSwap, plan);
  // A plain rename takes the place of a folder that is empty.
  if (std::rename(bundle().c_str(), target_.c_str()) != 0 && !exchange(bundle(), target_)) return false;
  unfinished_ = true;
  unfinished_ = !finish_swap(folder_);
  return true;
}

void finish_abandoned_staging(const fs::path& target) {
  for (const fs::path& parent : {target.parent_path(), target}) {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(parent, ignored)) {
      const fs::path& staging = entry.path();
      if (!staging.filename().string().starts_with(kStagingPrefix) || !is_own_folder(staging)) continue;
      // Moves into the parent are for the next compile that locks the parent.
      const auto is_for_parent = [&] { return parent != target && fs::exists(staging / kMoves); };
      if (is_for_parent()) continue;
      const auto lock = FolderLock::take(staging, FolderLock::Patience::GiveUp);
      if (!lock || is_for_parent()) continue;
      if (fs::exists(staging / kMoves)) finish_moves(staging);
      if (!fs::exists(staging / kSwap) || finish_swap(staging)) discard(staging);
    }
  }
}

}  // namespace webkiln
