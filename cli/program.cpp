#include "cli/program.h"

#include <algorithm>
#include <new>
#include <stdexcept>

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "host/system.h"
#include "transpiler/support/error.h"

namespace webkiln {

int run_program(const std::vector<std::string>& words) {
  // Looked for here, so that a command line which does not parse is also reported as JSON.
  const auto format = std::ranges::count(words, "--json") > 0 ? Format::Json : Format::Text;
  const auto report = [&](Fault fault, const std::string& message) {
    print_error(message, static_cast<int>(fault), format);
    return static_cast<int>(fault);
  };
  try {
    run_command_line(words, format);
    return 0;
  } catch (const Error& error) {
    return report(error.fault(), error.what());
  } catch (const std::bad_alloc&) {
    return report(Fault::Model, text("out of memory: {}", os::memory_advice()));
  } catch (const std::length_error&) {
    // A container was asked for more than a size_t can count.
    return report(Fault::Model, text("out of memory: {}", os::memory_advice()));
  } catch (const std::exception& error) {
    return report(Fault::Internal, std::string("a bug in webkiln: ") + error.what());
  }
}

}  // namespace webkiln
