#pragma once

#include <string>

#include "transpiler/support/reader.h"

namespace webkiln {

/// A text file as an editor shows it: without a byte order mark, and with LF line ends.
std::string read_source(const File& file);

/// Refuses a text whose brackets nest too deeply, since the libraries that read such texts recurse at each.
void check_bracket_depth(const std::string& path, const std::string& source);

}  // namespace webkiln
