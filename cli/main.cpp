#include <algorithm>
#include <csignal>
#include <filesystem>
#include <new>

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "transpiler/support/error.h"

int main(int count, char** values) {
  using webkiln::Fault;
  // A limit on file size then fails the write, which is reported and tidied up, rather than ending the program.
  std::signal(SIGXFSZ, SIG_IGN);  // NOLINT(cert-err33-c)
  // Likewise a closed pipe, as after `| head`. A handler, unlike SIG_IGN, does not pass to the tools that this starts.
  std::signal(SIGPIPE, [](int) {});  // NOLINT(cert-err33-c)

  const std::vector<std::string> words(values + 1, values + count);
  // Looked for here, so that a command line which does not parse is also reported as JSON.
  const auto format = std::ranges::count(words, "--json") > 0 ? webkiln::Format::Json : webkiln::Format::Text;
  const auto report = [&](Fault fault, const std::string& message) {
    webkiln::print_error(message, static_cast<int>(fault), format);
    return static_cast<int>(fault);
  };
  try {
    webkiln::run_command_line(words, format);
    return 0;
  } catch (const webkiln::Error& error) {
    return report(error.fault(), error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return report(Fault::Usage, error.what());
  } catch (const std::bad_alloc&) {
    return report(Fault::Model, "out of memory: the model needs more than this machine allows");
  } catch (const std::exception& error) {
    return report(Fault::Internal, std::string("a bug in webkiln: ") + error.what());
  }
}
