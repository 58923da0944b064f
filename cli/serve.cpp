#include <numeric>

#include "cli/commands.h"
#include "cli/driver.h"
#include "host/disk_reader.h"
#include "transpiler/support/error.h"

namespace webkiln {

namespace {

namespace fs = std::filesystem;

bool holds_page_or_bundle(const fs::path& folder) {
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.path().extension() == ".html" || entry.path().filename() == kReportName) return true;
  }
  return false;
}

}  // namespace

Verdict serve_command(const ServeArguments& arguments, Format format) {
  constexpr int kFirstPort = 8080;
  constexpr int kPortsTried = 20;
  if (!fs::is_directory(arguments.folder)) {
    fail(Fault::Usage, "cannot serve {}: no such folder", arguments.folder);
  }
  if (!own_files(DiskReader(), arguments.folder) && !holds_page_or_bundle(arguments.folder)) {
    fail(Fault::Usage, "{} is not a bundle, and holds neither a bundle nor a page", arguments.folder);
  }
  std::vector<int> ports(arguments.port ? 1 : kPortsTried);
  std::iota(ports.begin(), ports.end(), arguments.port.value_or(kFirstPort));
  become_server(arguments.folder, ports, format);
}

}  // namespace webkiln
