#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <string_view>
#include "host/folder_lock.h"

namespace webkiln {

inline constexpr std::string_view kStagingPrefix = ".webkiln-staging-";

/// A hidden folder that holds a bundle, whole, until renames put it in place. The caller holds the target's lock.
///
/// A plan is written there before the first rename, so the next compile can complete the work of one that was killed.
class Staging {
 public:
  /// `parent` is `target` itself for `move_in`, and the folder that holds it for `swap_in`.
  Staging(const std::string& parent, std::string target);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  [[nodiscard]] std::string bundle() const { return folder_ + "/bundle"; }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  void write(const std::string& name, std::string_view contents);
  /// Moves the files into the target one by one, in the order of writing, and then removes those that are `stale`.
  void move_in(const std::set<std::string>& stale);
  /// Exchanges the two folders in one step, if the file system can. Whatever else than `stale` has reached the old one
  /// by then goes on to the new one.
  bool swap_in(const std::set<std::string>& stale);

 private:
  std::string target_;
  std::string folder_;
  std::optional<FolderLock> lock_;
  std::vector<std::string> names_;
  bool unfinished_ = false;
};

/// Completes and removes what killed compiles have staged in `target` and beside it. The caller holds its lock.
void finish_abandoned_staging(const std::string& target);

}  // namespace webkiln
