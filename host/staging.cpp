#include "host/staging.h"

#include <sstream>
#include <tuple>

#include "host/files.h"
#include "transpiler/support/strings.h"

namespace webkiln {

namespace {

// A plan is a list of file names, each followed by a "/", which no name can hold.

/// The files to move in, in order. It is written last, and makes the plan binding.
constexpr std::string_view kMoves = "moves";
/// Likewise for a swap: the target's name, and the new files.
constexpr std::string_view kSwap = "swap";
/// The earlier bundle's files.
constexpr std::string_view kStale = "stale";

void write_names(const std::string& path, const std::vector<std::string>& names) {
  const std::string draft = path_in(folder_of(path), "draft");
  write_file(draft, join(names, "/") + "/");
  if (const auto error = os::rename(draft, path)) fail_on_path("write", path, error);
}

std::vector<std::string> read_names(const std::string& path) {
  std::vector<std::string> names;
  std::istringstream list(read_file(path));
  for (std::string name; std::getline(list, name, '/');) {
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

/// None, for a folder that is gone or closed to this user.
std::vector<std::string> visible_names(const std::string& folder) {
  std::vector<std::string> names;
  return os::list(folder, names) ? std::vector<std::string>() : names;
}

void remove_files(const std::string& folder, const std::vector<std::string>& names) {
  for (const std::string& name : names) std::ignore = os::remove(path_in(folder, name));
}

void finish_moves(const std::string& staging) {
  const std::string target = folder_of(staging);
  const std::string plan = path_in(staging, kMoves);
  for (const std::string& name : read_names(plan)) {
    const std::string place = path_in(target, name);
    const std::error_code error = os::rename(path_in(path_in(staging, "bundle"), name), place);
    if (error && error != std::errc::no_such_file_or_directory) fail_on_path("write", place, error);
  }
  remove_files(target, read_names(path_in(staging, kStale)));
  if (const auto error = os::remove(plan)) fail_on_path("remove", plan, error);
}

/// Empties whichever bundle is in the staging folder, the old or the new. False if a file of the user's has to stay.
bool finish_swap(const std::string& staging) {
  const std::vector<std::string> plan = read_names(path_in(staging, kSwap));
  const std::string target = path_in(folder_of(staging), plan.at(0));
  const std::string bundle = path_in(staging, "bundle");
  remove_files(bundle, {plan.begin() + 1, plan.end()});
  remove_files(bundle, read_names(path_in(staging, kStale)));
  for (const std::string& name : visible_names(bundle)) {
    if (!os::is_taken(path_in(target, name))) std::ignore = os::rename(path_in(bundle, name), path_in(target, name));
  }
  std::ignore = os::remove(bundle);
  return !exists(bundle) && !os::remove(path_in(staging, kSwap));
}

}  // namespace

Staging::Staging(const std::string& parent, std::string target) : target_(std::move(target)) {
  // Until it is locked, a compile into a neighbouring folder may take it for abandoned.
  while (!lock_) {
    folder_ = make_new_folder(path_in(parent, kStagingPrefix));
    lock_ = FolderLock::take(folder_, FolderLock::Patience::Wait);
  }
  make_folder(bundle());
}

Staging::~Staging() {
  if (!unfinished_) os::remove_all(folder_);
}

void Staging::write(const std::string& name, std::string_view contents) {
  write_file(path_in(bundle(), name), contents);
  names_.push_back(name);
}

void Staging::move_in(const std::set<std::string>& stale) {
  std::set<std::string> unused = stale;
  for (const std::string& name : names_) unused.erase(name);
  write_names(path_in(folder_, kStale), {unused.begin(), unused.end()});
  write_names(path_in(folder_, kMoves), names_);
  unfinished_ = true;
  finish_moves(folder_);
  unfinished_ = false;
}

bool Staging::swap_in(const std::set<std::string>& stale) {
  std::vector<std::string> plan = names_;
  plan.insert(plan.begin(), file_name(target_));
  write_names(path_in(folder_, kStale), {stale.begin(), stale.end()});
  write_names(path_in(folder_, kSwap), plan);
  if (!os::exchange(bundle(), target_)) return false;
  unfinished_ = true;
  unfinished_ = !finish_swap(folder_);
  return true;
}

void finish_abandoned_staging(const std::string& target) {
  for (const std::string& parent : {folder_of(target), target}) {
    for (const std::string& name : visible_names(parent)) {
      const std::string staging = path_in(parent, name);
      if (!name.starts_with(kStagingPrefix) || !os::is_own_folder(staging)) continue;
      // Moves into the parent are for the next compile that locks the parent.
      const auto is_for_parent = [&] { return parent != target && exists(path_in(staging, kMoves)); };
      if (is_for_parent()) continue;
      const auto lock = FolderLock::take(staging, FolderLock::Patience::GiveUp);
      if (!lock || is_for_parent()) continue;
      if (exists(path_in(staging, kMoves))) finish_moves(staging);
      if (!exists(path_in(staging, kSwap)) || finish_swap(staging)) os::remove_all(staging);
    }
  }
}

}  // namespace webkiln
