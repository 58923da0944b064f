#include "transpiler/import/text_file.h"

#include "transpiler/support/files.h"
#include "transpiler/support/strings.h"

namespace webkiln {

std::string read_source(const std::filesystem::path& path) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string source = read_file(path);
  if (source.find('\0') != std::string::npos) {
    fail(Fault::Model, "{}:1: the file is UTF-16, or is not text\n  save it as UTF-8", path.string());
  }
  if (source.starts_with(kByteOrderMark)) source.erase(0, kByteOrderMark.size());
  return replace_all(replace_all(std::move(source), "\r\n", "\n"), "\r", "\n");
}

}  // namespace webkiln
