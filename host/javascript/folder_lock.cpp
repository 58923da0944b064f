#include "host/folder_lock.h"

#include "host/files.h"
#include "host/javascript/call.h"

namespace webkiln {

std::optional<FolderLock> FolderLock::take(const std::string& path, Patience patience) {
  const bool waits = patience == Patience::Wait;
  const os::Reply reply = os::call({"lock", path, waits});
  if (waits && reply.error && reply.error != std::errc::no_such_file_or_directory) {
    fail_on_path("lock", path, reply.error);
  }
  if (reply.error || reply.json().is_null()) return std::nullopt;
  return FolderLock(reply.json().get<int>());
}

void FolderLock::release() const noexcept { os::call({"unlock", handle_}); }

}  // namespace webkiln
