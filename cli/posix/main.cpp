#include <csignal>

#include "cli/program.h"

int main(int count, char** values) {
  // A limit on file size then fails the write, which is reported and tidied up, rather than ending the program.
  std::signal(SIGXFSZ, SIG_IGN);  // NOLINT(cert-err33-c)
  // Likewise a closed pipe, as after `| head`. A handler, unlike SIG_IGN, does not pass to the tools that this starts.
  std::signal(SIGPIPE, [](int) {});  // NOLINT(cert-err33-c)
  return webkiln::run_program({values + 1, values + count});
}
