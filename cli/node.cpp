#include "cli/node.h"

#include <nlohmann/json.hpp>

#include "cli/output.h"
#include "host/files.h"
#include "host/process.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

std::string_view extension_for(Language language) {
  if (language == Language::JavaScript) return "js";
  return language == Language::Wgsl ? "wgsl" : "glsl";
}

}  // namespace

Json ask_node(const std::vector<std::string>& words) {
  std::vector<std::string> with_json = words;
  with_json.insert(with_json.begin() + 1, "--json");
  const TemporaryFolder folder;
  Command command = node_command(folder.path()).with(with_json);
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
    words.push_back(folder.path(text("{}.{}", words.size(), extension_for(each->language))));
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
