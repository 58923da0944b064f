#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>

#include "transpiler/import/limits.h"
#include "transpiler/support/error.h"

namespace webkiln {

/// A text file as an editor shows it: without a byte order mark, and with LF line ends.
std::string read_source(const std::filesystem::path& path);

/// Refuses a text whose brackets nest too deeply, since the libraries that read such texts recurse at each.
template <typename Letter>
void check_bracket_depth(const std::filesystem::path& file, const std::basic_string<Letter>& source) {
  constexpr int kBracketsPerLevel = 3;
  int depth = 0;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const Letter c = source[at];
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
      fail(Fault::Model, "{} is past the limit of {} levels of nesting", file.string(), kMaxNesting);
    }
  }
}

}  // namespace webkiln
