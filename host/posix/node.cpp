#include <cstdlib>

#include "host/files.h"
#include "host/posix/foreground.h"
#include "host/process.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"
#include "transpiler/support/paths.h"

namespace webkiln {

Command node_command(const std::string& folder) {
  const auto node = find_program("node");
  if (!node) fail(Fault::Tool, "Node.js is not on PATH, and webkiln runs bundles with it\n  install Node 20 or later");
  // This is what runtime/commands/main.ts expects there. That script removes the folder.
  const std::string script = path_in(folder, "main.mjs");
  write_file(script, embedded_file("runtime/commands/main.js"));
  for (const char* asset : {"runtime/commands/pages/task.js", "runtime/commands/pages/serve.js",
                            "templates/pages/page.html", "templates/pages/page.css"}) {
    write_file(path_in(folder, file_name(asset)), embedded_file(asset));
  }
  return {.program = *node, .arguments = {script, own_program()}};
}

void hand_over_to_node(const std::vector<std::string>& words) {
  std::optional<TemporaryFolder> folder(std::in_place);
  const Command command = node_command(folder->path()).with(words);
  // A server is stopped by a signal, which should leave nothing running whichever it is.
  if (words.front() == "serve") replace_process(command);
  const int status = run_in_foreground(command);
  folder.reset();
  if (status > static_cast<int>(Fault::Tool) && status != static_cast<int>(Fault::Internal)) {
    fail(Fault::Tool, "Node stopped with status {}", status);
  }
  std::exit(status);
}

}  // namespace webkiln
