// Preloaded into the program, to interrupt it between any two changes to a folder.
//
// $KILL_AT is the number of the change before which it is killed. $PAUSE_MS slows every change. $DROP_FILE is written
// just before two folders are exchanged, as a user might at that moment.

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

long setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::strtol(value, nullptr, 10);
}

template <typename... Arguments>
int change(const char* name, Arguments... arguments) {
  static long count = 0;
  if (++count == setting("KILL_AT")) std::raise(SIGKILL);
  ::usleep(1000 * setting("PAUSE_MS"));
  return reinterpret_cast<int (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" int rename(const char* from, const char* to) noexcept { return change("rename", from, to); }

extern "C" int unlink(const char* path) noexcept { return change("unlink", path); }

extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
  if (const char* path = std::getenv("DROP_FILE")) ::close(::creat(path, 0644));
  return change("renameat2", from_folder, from, to_folder, to, flags);
}
