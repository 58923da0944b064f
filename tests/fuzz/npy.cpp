// .npy files. Whatever is read must also survive being written and read again.

#include "cli/npy.h"

#include "tests/fuzz/harness.h"
#include "transpiler/support/error.h"

void webkiln::fuzz(std::string_view input) {
  const std::string written = to_npy(parse_npy(input));
  expect(to_npy(parse_npy(written)) == written, "a tensor changed on its way through a .npy file");
}
