#include "cli/node.h"

#include <nlohmann/json.hpp>

#include <cstdlib>
#include "cli/output.h"
#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/embedded.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace fs = std::filesystem;

namespace {

/// Unpacks into `folder` what runtime/commands/main.ts expects there. That script removes the folder.
Command node_command(const fs::path& folder, const std::vector<std::string>& words) {
  const auto node = find_program("node");
  if (!node) fail(Fault::Tool, "Node.js is not on PATH, and webkiln runs bundles with it\n  install Node 22 or later");
  write_file(folder / "main.mjs", embedded_file("runtime/commands/main.js"));
  for (const fs::path asset : {"runtime/commands/pages/task.js", "runtime/commands/pages/serve.js",
                               "templates/pages/page.html", "templates/pages/page.css"}) {
    write_file(folder / asset.filename(), embedded_file(asset.string()));
  }
  Command command{.program = *node, .arguments = {(folder / "main.mjs").string(), own_program().string()}};
  command.arguments.insert(command.arguments.end(), words.begin(), words.end());
  return command;
}

std::string_view extension_for(Language language) {
  if (language == Language::JavaScript) return "js";
  return language == Language::Wgsl ? "wgsl" : "glsl";
}

}  // namespace

void hand_over_to_node(const std::vector<std::string>& words) {
  std::optional<TemporaryFolder> folder(std::in_place);
  const Command command = node_command(folder->path(), words);
  // A server is stopped by a signal, which should leave nothing running whichever it is.
  if (words.front() == "serve") replace_process(command);
  const int status = run_in_foreground(command);
  folder.reset();
  if (status > static_cast<int>(Fault::Tool) && status != static_cast<int>(Fault::Internal)) {
    fail(Fault::Tool, "Node stopped with status {}", status);
  }
  std::exit(status);
}

Json ask_node(const std::vector<std::string>& words) {
  std::vector<std::string> with_json = words;
  with_json.insert(with_json.begin() + 1, "--json");
  const TemporaryFolder folder;
  Command command = node_command(folder.path(), with_json);
  command.separates_errors = true;
  const Outcome outcome = run_process(command);
  Json reply = Json::parse(outcome.output, nullptr, false);
  if (!reply.is_object()) fail(Fault::Tool, "Node stopped with status {}\n{}", outcome.status, outcome.errors);
  if (reply.contains("error")) {
    throw Error(reply["error"].at("exitCode").get<Fault>(), reply["error"].at("message").get<std::string>());
  }
  pass_on_warnings(outcome.errors);
  return reply;
}

std::vector<std::optional<Mistake>> find_mistakes(const std::vector<const UserCode*>& code) {
  const TemporaryFolder folder;
  std::vector<std::string> words{"validate"};
  for (const UserCode* each : code) {
    words.push_back((folder.path() / text("{}.{}", words.size(), extension_for(each->language))).string());
    write_file(words.back(), each->whole);
  }
  const Json reply = ask_node(words);
  std::vector<std::optional<Mistake>> mistakes;
  for (const Json& result : reply.at("results")) {
    mistakes.emplace_back();
    if (result.contains("message")) mistakes.back() = {.line = result.at("line"), .message = result.at("message")};
  }
  return mistakes;
}

}  // namespace webkiln
