#include "transpiler/import/text_file.h"

#include <algorithm>
#include "transpiler/import/limits.h"
#include "transpiler/support/error.h"
#include "transpiler/support/strings.h"

namespace webkiln {

std::string read_source(const File& file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string source = file.contents();
  if (source.find('\0') != std::string::npos) {
    fail(Fault::Model, "{}:1: the file is UTF-16, or is not text\n  save it as UTF-8", file.path());
  }
  if (source.starts_with(kByteOrderMark)) source.erase(0, kByteOrderMark.size());
  return replace_all(replace_all(std::move(source), "\r\n", "\n"), "\r", "\n");
}

void check_bracket_depth(const std::string& path, const std::string& source) {
  constexpr int kBracketsPerLevel = 3;
  int depth = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    if (c == '"') {
      for (++at; at < source.size() && source[at] != '"'; ++at) at += source[at] == '\\' ? 1 : 0;
    } else if (c == '#') {
      at = std::min(source.find('\n', at), source.size());
    } else if (c == '(' || c == '{' || c == '[' || c == '<') {
      ++depth;
    } else if (c == ')' || c == '}' || c == ']' || (c == '>' && at > 0 && source[at - 1] != '=')) {
      depth = std::max(depth - 1, 0);
    }
    if (depth > kBracketsPerLevel * kMaxNesting) {
      fail(Fault::Model, "{} is past the limit of {} levels of nesting", path, kMaxNesting);
    }
  }
}

}  // namespace webkiln
