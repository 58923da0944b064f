#include "host/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <thread>

#include "host/files.h"
#include "transpiler/support/error.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#include "host/posix/foreground.h"
#endif

extern "C" char** environ;  // NOLINT(readability-redundant-declaration): only some systems declare it

namespace webkiln {

namespace fs = std::filesystem;

namespace {

/// A command as the system calls take it: arrays of C strings that end in a null.
class Launch {
 public:
  explicit Launch(const Command& command) : arguments_{command.program} {
    arguments_.insert(arguments_.end(), command.arguments.begin(), command.arguments.end());
    // Tools call their neighbours by name: em++ needs the Python and the Node of its own environment.
    const std::string neighbours = folder_of(command.program);
    variables_.push_back("PATH=" + (neighbours.empty() ? "" : neighbours + ":") + os::environment_variable("PATH"));
    for (char** variable = environ; *variable != nullptr; ++variable) {
      if (!std::string_view(*variable).starts_with("PATH=")) variables_.emplace_back(*variable);
    }
  }

  std::vector<char*> arguments() { return pointers_to(arguments_); }
  std::vector<char*> variables() { return pointers_to(variables_); }

 private:
  static std::vector<char*> pointers_to(std::vector<std::string>& strings) {
    std::vector<char*> pointers(strings.size() + 1);
    std::ranges::transform(strings, pointers.begin(), [](std::string& string) { return string.data(); });
    return pointers;
  }

  std::vector<std::string> arguments_;
  std::vector<std::string> variables_;
};

[[noreturn]] void fail_to_start(const Command& command, int error_number) {
  fail(Fault::Tool, "cannot start {}: {}", command.program, std::generic_category().message(error_number));
}

std::string errors_beside(const std::string& output) { return output + ".errors"; }

/// The output goes to a file, which unlike a pipe never fills while we wait for another process.
pid_t start(const Command& command, const std::string& output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (::fcntl(STDERR_FILENO, F_GETFD) >= 0) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, kTerminalDescriptor);
  }
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  const std::string errors = errors_beside(output);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (!command.separates_errors) posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  Launch launch(command);
  pid_t process = 0;
  const int error_number = posix_spawn(&process, command.program.c_str(), &actions, nullptr, launch.arguments().data(),
                                       launch.variables().data());
  posix_spawn_file_actions_destroy(&actions);
  if (error_number != 0) fail_to_start(command, error_number);
  return process;
}

int status_from(int raw) {
  constexpr int kSignalBase = 128;
  return WIFEXITED(raw) ? WEXITSTATUS(raw) : kSignalBase + WTERMSIG(raw);
}

int wait_for(pid_t process) {
  int status = 0;
  while (::waitpid(process, &status, 0) < 0) {
    if (errno != EINTR) fail(Fault::Tool, "lost track of a tool: {}", std::generic_category().message(errno));
  }
  return status_from(status);
}

}  // namespace

std::string own_program() {
  std::error_code ignored;
#ifdef __APPLE__
  std::string path(PATH_MAX, '\0');
  auto size = static_cast<std::uint32_t>(path.size());
  _NSGetExecutablePath(path.data(), &size);
  return fs::canonical(path.c_str(), ignored);
#else
  return fs::read_symlink("/proc/self/exe", ignored);
#endif
}

std::optional<std::string> find_program(std::string_view name) {
  const std::string folders = folder_of(own_program()) + ":" + os::environment_variable("PATH");
  for (std::size_t begin = 0; begin < folders.size();) {
    const std::size_t end = std::min(folders.find(':', begin), folders.size());
    std::string candidate = path_in(folders.substr(begin, end - begin), name);
    if (end > begin && is_file(candidate) && ::access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
    begin = end + 1;
  }
  return std::nullopt;
}

std::vector<Outcome> run_processes(const std::vector<Command>& commands) {
  const TemporaryFolder folder;
  const auto output_of = [&](std::size_t index) { return folder.path(std::to_string(index)); };
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  std::vector<pid_t> started;
  std::vector<Outcome> outcomes;
  while (outcomes.size() < commands.size()) {
    while (started.size() < std::min(commands.size(), outcomes.size() + cores)) {
      started.push_back(start(commands[started.size()], output_of(started.size())));
    }
    const int status = wait_for(started[outcomes.size()]);
    const std::string output = output_of(outcomes.size());
    outcomes.push_back({.status = status, .output = read_file(output), .errors = read_file(errors_beside(output))});
  }
  return outcomes;
}

int run_in_foreground(const Command& command) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&awaited, number);
  // With a handler, the end of a child is signalled even if whoever started this program ignores it.
  std::signal(SIGCHLD, [](int) {});
  sigprocmask(SIG_BLOCK, &awaited, &before);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &before);
  Launch launch(command);
  pid_t process = 0;
  const int error_number = posix_spawn(&process, command.program.c_str(), nullptr, &attributes,
                                       launch.arguments().data(), launch.variables().data());
  posix_spawnattr_destroy(&attributes);
  if (error_number != 0) fail_to_start(command, error_number);

  int status = 0;
  int stopped_by = 0;
  while (::waitpid(process, &status, WNOHANG) == 0) {
    int number = 0;
    if (sigwait(&awaited, &number) != 0 || number == SIGCHLD) continue;
    stopped_by = number;
    ::kill(process, number);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (stopped_by != 0) std::raise(stopped_by);
  return status_from(status);
}

void replace_process(const Command& command) {
  Launch launch(command);
  ::execve(command.program.c_str(), launch.arguments().data(), launch.variables().data());
  fail_to_start(command, errno);
}

}  // namespace webkiln
