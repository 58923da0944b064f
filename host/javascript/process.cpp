#include "host/process.h"

#include "host/javascript/call.h"
#include "transpiler/support/error.h"

namespace webkiln {

std::optional<std::string> find_program(std::string_view name) {
  const nlohmann::json found = os::call({"findProgram", name}).json();
  return found.is_null() ? std::nullopt : std::optional(found.get<std::string>());
}

std::vector<Outcome> run_processes(const std::vector<Command>& commands) {
  std::vector<Outcome> outcomes;
  for (const Command& command : commands) {
    const os::Reply reply = os::call({"run", command.program, command.arguments});
    if (reply.error) fail(Fault::Tool, "cannot start {}: {}", command.program, reply.error.message());
    const nlohmann::json ended = reply.json();
    Outcome& outcome = outcomes.emplace_back(Outcome{.status = ended["status"], .output = ended["output"]});
    (command.separates_errors ? outcome.errors : outcome.output) += ended["errors"].get<std::string>();
  }
  return outcomes;
}

Command node_command(const std::string& /*folder*/) {
  const nlohmann::json words = os::call({"nodeCommand"}).json();
  if (words.is_null()) fail(Fault::Tool, "that takes Node");
  return {.program = words.front(), .arguments = {words.begin() + 1, words.end()}};
}

void hand_over_to_node(const std::vector<std::string>& words) {
  bug(text("the package runs {} without the compiler", words.front()));
}

}  // namespace webkiln
